"""`seq-nodes doctor`: what is on the graph or in a recording, and how to launch for it."""

import argparse
import itertools
import shlex
import tempfile
from functools import partial
from pathlib import Path

from seq_nodes.cli.flags import add_settings, typed
from seq_nodes.diagnosis.checkup import Findings, check_audio, check_skeletons
from seq_nodes.errors import InputError
from seq_nodes.novelty import NoveltyModel
from seq_nodes.recordings.bags.reader import Bag, is_bag
from seq_nodes.recordings.bags.topics import candidate_topics
from seq_nodes.recordings.bags.writer import BagWriter
from seq_nodes.recordings.inputs import kinds_in
from seq_nodes.ros.node_settings import SITE_MODEL, node_folder
from seq_nodes.sources.audio.decoder import AudioInput
from seq_nodes.sources.skeletons.decoder import SkeletonInput
from seq_nodes.streams import NS
from seq_nodes.tracker import TrackerModel

_NAMES = {"skeletons": ("tracker", "skeleton_topic"), "audio": ("novelty", "audio_topic")}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input", nargs="?", type=Path, metavar="INPUT", help="a bag or file (default: live topics)"
    )
    parser.add_argument("--seconds", type=float, default=8.0, help="how long to listen (default 8)")
    parser.add_argument("--tracker-model", type=Path, help="default: the shipped model")
    parser.add_argument("--novelty-model", type=Path, help="default: the one learnt on site")
    add_settings(parser, SkeletonInput, AudioInput)


def run(arguments: argparse.Namespace) -> None:
    if arguments.input:
        _examine(arguments.input, arguments, {})
        return
    from seq_nodes.ros.support.spinning import run as spin
    from seq_nodes.ros.support.survey import SurveyNode

    notes: dict[str, str] = {}
    with tempfile.TemporaryDirectory(dir="/dev/shm") as memory:  # no audio reaches a disk
        with BagWriter(Path(memory, "live")) as bag:
            spin(partial(SurveyNode, bag, arguments.seconds, notes), lambda: False)
        _examine(bag.folder, arguments, notes)


def _examine(path: Path, arguments: argparse.Namespace, notes: dict[str, str]) -> None:
    given = vars(arguments)
    site = node_folder("acoustic_novelty_node") / SITE_MODEL
    model_path = arguments.novelty_model or (site if site.exists() else None)
    novelty_model = NoveltyModel.load(model_path) if model_path else None
    tracker_model = TrackerModel.load(arguments.tracker_model)

    chosen: dict[str, tuple[str, Findings]] = {}
    for kind, topic, facts in _sources(path):
        if kind == "audio":
            found = check_audio(path, topic, AudioInput.pick(given), novelty_model)
        else:
            found = check_skeletons(path, topic, SkeletonInput.pick(given), tracker_model)
        facts |= {"QoS": notes.pop(topic)} if topic in notes else {}
        print(f"{topic or path}: {kind}")
        for name, text in [
            *(facts | found.facts).items(),
            *(("PROBLEM", p) for p in found.problems),
        ]:
            print(f"  {name:<12} {text}")
        if found.facts and (kind not in chosen or chosen[kind][1].problems):
            chosen[kind] = topic, found
    for topic, note in notes.items():
        if "no messages" in note or "cannot" in note:
            print(f"{topic}: {note}")
    if not chosen:
        remedy = "check the recording" if arguments.input else "check the driver and ROS_DOMAIN_ID"
        raise InputError(f"found no usable skeletons or audio; {remedy}")
    print(f"\nLaunch with:\n  {_launch_line(chosen, arguments)}")


def _sources(path: Path) -> list[tuple[str, str, dict[str, str]]]:
    """Kind, topic and the plain facts of everything that could feed a node."""
    if not is_bag(path):
        return [(kind, "", {}) for kind in sorted(kinds_in(path))]
    sources = []
    with Bag(path) as bag:
        for kind in _NAMES:
            for topic in candidate_topics(bag, kind):
                times = [time_ns for _, time_ns, _ in itertools.islice(bag.raw([topic]), 300)]
                rate_hz = (len(times) - 1) * NS / max(times[-1] - times[0], 1)
                facts = {"type": bag.topics[topic], "rate": f"{rate_hz:.1f} messages a second"}
                sources.append((kind, topic, facts))
        for topic in sorted(bag.topics) if not sources else ():
            print(f"{topic}: {bag.counts[topic]} x {bag.topics[topic]}, which no node can use")
    return sources


def _launch_line(chosen: dict[str, tuple[str, Findings]], arguments: argparse.Namespace) -> str:
    settings = [*SkeletonInput.declarations(), *AudioInput.declarations()]
    words = {"play": str(arguments.input or "")}
    words |= typed(arguments, ["tracker_model", "novelty_model", *settings])
    for kind, (node, topic_argument) in _NAMES.items():
        if kind in chosen:
            topic, found = chosen[kind]
            words |= {topic_argument: topic, **found.arguments}
        else:
            words[node] = "false"
    given = [f"{name}:={shlex.quote(text)}" for name, text in words.items() if text]
    return " ".join(["ros2 launch seq_nodes perception.launch.py", *given])
