"""The import directions of docs/architecture.md, and that generated files are current."""

import ast
import re
import runpy
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import numpy as np
import pytest
import soundfile

from seq_nodes import __version__
from seq_nodes.ros.bringup.system import DEMO_MODEL, GROUPS
from seq_nodes.simulation.sounds import sound_scene
from seq_nodes.simulation.walkers import walking_scene

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "seq_nodes"
CORES = {"lidar", "tracker", "activity", "novelty"}
READERS = {"sources", "recordings"}
MAY_IMPORT = {
    "simulation": set(),
    "training": set(),
    "sources": set(),
    "recordings": {"sources"},
    **{core: {"simulation", "training"} for core in CORES},
    "evaluation": CORES | READERS,
    "diagnosis": CORES | READERS,
    "ros": CORES | READERS | {"simulation"},
    "cli": CORES | READERS | {"evaluation", "diagnosis", "ros"},
}
ROS = re.compile(r"rclpy|rosidl_\w+|\w+_(msgs|msgs_py|srvs|interfaces)")


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_point_one_way():
    for path in SOURCE.rglob("*.py"):
        layer = path.relative_to(ROOT).parts[1]
        allowed = MAY_IMPORT.get(layer, {"cli"} if layer == "__main__.py" else set()) | {layer}
        for package, *below in imports_of(path):
            assert layer == "ros" or not ROS.fullmatch(package), path
            assert package != "seq_nodes" or below[0] in allowed or below[0] not in MAY_IMPORT, path


@pytest.mark.parametrize("verb", ["track", "detect", "calibrate", "evaluate", "report", "doctor"])
def test_offline_verbs_need_neither_ros_nor_torch(verb, tmp_path):
    t, joints, _ = walking_scene(3, 1)
    np.savez(tmp_path / "walk.npz", t=t, joints=joints)
    soundfile.write(tmp_path / "room.wav", sound_scene(35, 0)[0], 16_000)
    words = {
        "track": ["walk.npz", "--out", "out"],
        "detect": ["room.wav", "--model", str(DEMO_MODEL), "--out", "out"],
        "calibrate": [str(DEMO_MODEL), "room.wav", "--out", "out"],
        "evaluate": ["walk.npz", "--json", "out"],
        "report": ["walk.npz", "--out", "out"],
        "doctor": ["walk.npz"],
    }[verb]
    program = (
        f"import sys; sys.path.insert(0, {str(ROOT)!r})\n"
        f"from seq_nodes.cli.main import main; main({[verb, *words]})\n"
        "print(sorted({'rclpy', 'std_msgs', 'torch'} & set(sys.modules)))"
    )
    output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert output.splitlines()[-1] == "[]"
    assert verb == "doctor" or (tmp_path / "out").stat().st_size


def test_no_modules_import_each_other_in_a_circle():
    paths = {path.relative_to(ROOT).with_suffix("").parts: path for path in SOURCE.rglob("*.py")}
    graph = {
        module: {tuple(name[:end]) for name in imports_of(path) for end in (-1, None)} & set(paths)
        for module, path in paths.items()
    }
    assert len(list(TopologicalSorter(graph).static_order())) == len(paths)


def test_the_library_page_runs(capsys):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.S)
    exec("\n".join(examples), {})
    printed = capsys.readouterr().out
    assert "(3, 13, 3)" in printed
    assert "1 cross_right door" in printed
    assert "onset 1 3" in printed


def test_generated_files_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs/generate.py"))["files"]().items():
        assert path.read_text() == text, "run `python docs/generate.py`"


def test_every_launch_argument_has_one_meaning():
    names = [name for group in GROUPS for name in group.declarations()]
    assert len(names) == len(set(names))


def test_the_version_is_the_same_everywhere():
    assert f"<version>{__version__}</version>" in (ROOT / "package.xml").read_text()
    assert f'version="{__version__}"' in (ROOT / "setup.py").read_text()


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_in_the_manual_lead_somewhere():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    links = [(p, to) for p in pages for to in re.findall(r"\]\(([^:)]+)\)", p.read_text())]
    assert links
    for page, link in links:
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), f"{page.name}: {link}"
        assert not anchor or anchor in anchors_of(target), f"{page.name}: {link}"
