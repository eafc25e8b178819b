from glob import glob

from setuptools import find_packages, setup

NODES = [
    "skeleton_tracker",
    "acoustic_novelty",
    "lidar_skeleton",
    "microphone",
    "player",
    "recorder",
]

setup(
    name="seq_nodes",
    version="0.2.0",
    description="People tracking from a Lidar or camera, and acoustic novelty detection for ROS 2",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["seq_nodes*"]),
    package_data={"": ["*.npz", "*.html", "*.css", "weights/*", "shipped/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/seq_nodes"]),
        ("share/seq_nodes", ["package.xml"]),
        ("share/seq_nodes/launch", glob("launch/*.py")),
        ("share/seq_nodes/config", glob("config/*")),
    ],
    install_requires=[
        "av",
        "charset-normalizer",
        "jinja2",
        "lap",
        "matplotlib",
        "mcap>=1.6",  # the recorder needs Writer.flush
        "motmetrics",
        "numpy>=1.21",
        "onnxruntime",
        "pyyaml",
        "rosbags>=0.11",
        "scipy",
        "soundfile",
        "soundfile<0.14; python_version<'3.11'",  # later ones need a newer NumPy than Humble's
        "soxr",
        "torch>=2.4",  # the first with a fused Adam on the CPU
        "tqdm",
        "zstandard",
    ],
    extras_require={
        "microphone": ["pyaudio"],
        "ros": [  # never over a sourced ROS 2
            "ros-rclpy[fastrtps]==9.1.2",
            "ros-diagnostic-msgs==5.5.1",
            "ros-sensor-msgs==5.5.1",
            "ros-std-srvs==5.5.1",
            "ros-visualization-msgs==5.5.1",
            "pointcloud2",
        ],
        "remake": ["onnx", "pytorch-optimizer"],  # to train the shipped networks again
        "test": ["hypothesis", "psutil", "pytest"],
    },
    entry_points={
        "console_scripts": [
            "seq-nodes = seq_nodes.cli.main:main",
            "launch_plan = seq_nodes.ros.bringup.launch_plan:main",
            *(f"{name}_node = seq_nodes.ros.main:main" for name in NODES),
        ]
    },
)
