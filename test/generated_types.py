"""Real message types built from field lists, for packages that no wheel provides.

`python test/generated_types.py FOLDER` needs CMake, a C++ compiler and the generator wheels.
"""

import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

from seq_nodes.recordings.bags.definitions import AUDIO_COMMON, PORTAUDIO_COMMON, VISION

PACKAGES = {
    "main/vision_msgs": VISION,
    "main/tf2_msgs": {"TFMessage": "geometry_msgs/TransformStamped[] transforms"},
    "main/bond": {
        "Status": "std_msgs/Header header; string id; string instance_id; bool active;"
        " float32 heartbeat_timeout; float32 heartbeat_period"
    },
    "main/people_msgs": {
        "Person": "string name; geometry_msgs/Point position; geometry_msgs/Point velocity;"
        " float64 reliability; string[] tagnames; string[] tags",
        "People": "std_msgs/Header header; people_msgs/Person[] people",
    },
    "main/audio_common_msgs": AUDIO_COMMON,
    "portaudio/audio_common_msgs": PORTAUDIO_COMMON,
}

MANIFEST = """<package format="3"><name>{name}</name><version>0.0.0</version>
<description>Test types</description><maintainer email="none@example.com">none</maintainer>
<license>Apache-2.0</license><member_of_group>rosidl_interface_packages</member_of_group></package>
"""

# The wheels' targets name include folders of the machine that built them.
PROJECT = """cmake_minimum_required(VERSION 3.20)
project({name})
foreach(package ament_cmake rosidl_default_generators std_msgs geometry_msgs)
  find_package(${{package}} REQUIRED)
endforeach()
get_directory_property(imported IMPORTED_TARGETS)
list(FILTER imported INCLUDE REGEX "__rosidl_generator_py$")
set_target_properties(${{imported}} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "{includes}")
rosidl_generate_interfaces({name} {files} DEPENDENCIES std_msgs geometry_msgs)
ament_package()
"""


def build(name, messages, prefix):
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch)
        (source / "msg").mkdir()
        for message, fields in messages.items():
            (source / f"msg/{message}.msg").write_text(fields.replace("; ", "\n"))
        files = " ".join(f"msg/{message}.msg" for message in messages)
        includes = f"{sysconfig.get_path('include')};{np.get_include()}"
        (source / "package.xml").write_text(MANIFEST.format(name=name))
        (source / "CMakeLists.txt").write_text(PROJECT.format(**locals()))
        settings = {
            "CMAKE_INSTALL_PREFIX": prefix,
            "CMAKE_PREFIX_PATH": sys.prefix,
            "Python3_EXECUTABLE": sys.executable,
            "PYTHON_INSTALL_DIR": "python",
        }
        for words in (
            ["-B", "build", *(f"-D{key}={value}" for key, value in settings.items())],
            ["--build", "build", "--target", "install", "--parallel", "2"],
        ):
            environment = os.environ | {"AMENT_PREFIX_PATH": sys.prefix}
            subprocess.run(
                ["cmake", *words],
                cwd=source,
                env=environment,
                check=True,
                stdout=subprocess.DEVNULL,
            )


def environment(prefix):
    """Variables under which a process finds the types installed in `prefix`."""
    folders = {"PYTHONPATH": prefix / "python", "LD_LIBRARY_PATH": prefix / "lib"}
    return os.environ | {
        name: os.pathsep.join(filter(None, [str(folder), os.environ.get(name)]))
        for name, folder in folders.items()
    }


if __name__ == "__main__":
    for place, fields in PACKAGES.items():
        group, package = place.split("/")
        build(package, fields, Path(sys.argv[1]).resolve() / group)
