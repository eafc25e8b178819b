"""`seq-nodes doctor`: examine the live topics or a recording, and print the launch command."""

import argparse
from contextlib import nullcontext
from pathlib import Path

from seq_nodes.cli.flags import add_settings
from seq_nodes.cli.terminal import warn
from seq_nodes.diagnosis.checkup import Checkup
from seq_nodes.diagnosis.examine import Examiner, launch_arguments
from seq_nodes.errors import InputError
from seq_nodes.lidar import LidarSettings
from seq_nodes.novelty import NoveltyModel
from seq_nodes.recordings.advice import advice_for
from seq_nodes.recordings.bags.folders import is_bag
from seq_nodes.recordings.bags.reader import Bag, MemoryBag
from seq_nodes.recordings.files.scan_files import scan_files
from seq_nodes.recordings.inputs import recordings_in
from seq_nodes.ros.node_settings import NOVELTY, SITE_MODEL, node_folder
from seq_nodes.settings import declarations_of
from seq_nodes.sources.audio.decoder import AudioInput
from seq_nodes.sources.settings import SkeletonInput
from seq_nodes.tracker import TrackerModel
from seq_nodes.user_text import printable, shell_word

_GROUPS = (SkeletonInput, LidarSettings, AudioInput)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input", nargs="?", type=Path, metavar="INPUT", help="a bag or file (default: live topics)"
    )
    parser.add_argument("--seconds", type=float, default=8.0, help="how long to listen (default 8)")
    parser.add_argument("--tracker-model", type=Path, help="default: the shipped model")
    parser.add_argument("--novelty-model", type=Path, help="default: the one learnt on site")
    add_settings(parser, *_GROUPS)


def run(arguments: argparse.Namespace) -> None:
    if not 0 < arguments.seconds <= 600:
        raise InputError("--seconds must be a number above 0, up to 600")
    examiner = _examiner(arguments)
    if arguments.input:
        checkups = _examine_recording(examiner, arguments.input)
    else:
        checkups = _examine_graph(examiner, arguments.seconds)
    if not any(checkup.usable for checkup in checkups):
        remedy = "check the recording" if arguments.input else "check the driver and ROS_DOMAIN_ID"
        raise InputError(f"found no usable skeletons, scans or audio; {remedy}")
    values = _given_arguments(arguments) | launch_arguments(checkups)
    words = [f"{name}:={shell_word(value)}" for name, value in values.items() if value]
    print("\nLaunch with this command, or give its arguments to `seq-nodes run`:")
    print("  ros2 launch seq_nodes perception.launch.py", *words)


def _examiner(arguments: argparse.Namespace) -> Examiner:
    given = vars(arguments)
    site_model = node_folder(NOVELTY) / SITE_MODEL
    novelty_model = arguments.novelty_model or (site_model if site_model.exists() else None)
    return Examiner(
        people=SkeletonInput.pick(given),
        lidar=LidarSettings.pick(given),
        audio=AudioInput.pick(given),
        tracker_model=TrackerModel.load(arguments.tracker_model),
        novelty_model=NoveltyModel.load(novelty_model) if novelty_model else None,
    )


def _examine_recording(examiner: Examiner, path: Path) -> list[Checkup]:
    if path.is_dir() and not (is_bag(path) or scan_files(path)):
        found = recordings_in([path], warn)[0]
        raise InputError(f"{path} is a folder and no bag; name one recording, such as {found}")
    with Bag(path, warn) if is_bag(path) else nullcontext(path) as recording:
        checkups = list(examiner.examine(recording))
    for checkup in checkups:
        _show(checkup.topic or path, checkup)
    if isinstance(recording, Bag) and not checkups:
        for topic, type_name in sorted(recording.topics.items()):
            count = recording.counts[topic]
            print(printable(f"{topic}: {count} x {type_name}, which no node can use"))
    if isinstance(recording, Bag):
        _advise(recording.topics, checkups)
    return checkups


def _examine_graph(examiner: Examiner, seconds: float) -> list[Checkup]:
    from seq_nodes.ros.support.survey import survey

    heard = survey(seconds)
    checkups = list(examiner.examine(MemoryBag("the graph", heard.topics, heard.messages)))
    for checkup in checkups:
        checkup.facts["QoS"] = heard.qos[checkup.topic]
        if (publishers := heard.publishers[checkup.topic]) > 1:
            checkup.facts["publishers"] = str(publishers)
        _show(checkup.topic, checkup)
    for topic, fault in heard.faults.items():
        print(printable(f"{topic}: {fault}"))
    for topic, type_name in heard.topics.items():
        if not heard.messages[topic] and topic not in heard.faults:
            print(f"{topic}: {type_name}, but no messages; {heard.qos[topic]}")
    _advise(heard.others, checkups)
    return checkups


def _advise(topics: dict[str, str], checkups: list[Checkup]) -> None:
    """If there is no source of people, print how to convert other sensor topics into one."""
    if all(checkup.kind == "audio" for checkup in checkups):
        for topic, type_name in sorted(topics.items()):
            if advice := advice_for([type_name]):
                print(printable(f"{topic}: {advice}"))


def _show(name: object, checkup: Checkup) -> None:
    for line in [f"{name}: {checkup.kind}", *checkup.lines()]:
        print(printable(line))


def _given_arguments(arguments: argparse.Namespace) -> dict[str, str]:
    """Return what the user gave, as launch arguments."""
    names = ["tracker_model", "novelty_model", *declarations_of(*_GROUPS)]
    values = {"play": arguments.input} | {name: getattr(arguments, name, None) for name in names}
    return {
        name: ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
        for name, value in values.items()
        if value is not None
    }
