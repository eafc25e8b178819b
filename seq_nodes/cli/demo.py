"""`seq-nodes demo`: play, track, listen, record and report, on a ROS graph of its own."""

import argparse
import os
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from seq_nodes.activity import ActivitySettings, Zones
from seq_nodes.atomic import atomic_write
from seq_nodes.cli.evaluate import write_report
from seq_nodes.cli.flags import add_settings
from seq_nodes.cli.inputs import recordings_with
from seq_nodes.cli.report import write_site_page
from seq_nodes.cli.terminal import warn
from seq_nodes.cli.train import train_site
from seq_nodes.errors import InputError
from seq_nodes.evaluation.settings import Request, Scoring
from seq_nodes.evaluation.tracking.people_input import PeopleInput
from seq_nodes.novelty import Detector, NoveltyTraining
from seq_nodes.recordings.inputs import kinds_in, read_sounds, recordings_in
from seq_nodes.ros.bringup.loopback import private_graph
from seq_nodes.ros.bringup.supervisor import supervise
from seq_nodes.ros.bringup.system import System, plan
from seq_nodes.ros.node_settings import LIDAR, NOVELTY, PARAMETERS, TRACKER
from seq_nodes.sources.audio.decoder import AudioInput
from seq_nodes.sources.settings import SkeletonInput
from seq_nodes.streams import Scan
from seq_nodes.tracker import TrackerModel, TrackerSettings

_OUTPUTS = ("bag", "report.html", "report.json", "site.html", "demo_zones.yaml")
_PLAN_SCANS = 21


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="*",
        type=Path,
        metavar="INPUT",
        help="your own bags, or skeleton and audio files (default: a simulated scene)",
    )
    parser.add_argument("--out", type=Path, help="a new folder for the bag and the report")
    parser.add_argument(
        "--normal", type=Path, help="normal sound of your site, to train a novelty model on first"
    )
    parser.add_argument(
        "--labels", action="append", default=[], type=Path, help="a label file, as for evaluate"
    )
    parser.add_argument("--rate", type=float, default=1.0, help="playback speed (default 1)")
    parser.add_argument(
        "--record-audio", action="store_true", help="keep your raw audio in the bag and the report"
    )
    for name in ("lidar", "skeleton", "audio"):
        parser.add_argument(f"--{name}-topic", default=argparse.SUPPRESS, help="in your bag")
    add_settings(parser, *PARAMETERS[LIDAR], *PARAMETERS[TRACKER], *PARAMETERS[NOVELTY])


def run(arguments: argparse.Namespace) -> None:
    folder = arguments.out or Path("demo_output", f"{datetime.now():%Y%m%d_%H%M%S}")
    if any(os.path.lexists(folder / name) for name in _OUTPUTS):
        raise InputError(f"{folder} holds an earlier demo; give a new folder with --out")
    for path in arguments.labels:
        path.stat()  # a wrong name is reported now, and not after the playback
    normal = recordings_with(["audio"], [arguments.normal] if arguments.normal else [])
    given: dict[str, Any] = vars(arguments) | {"record": str(folder / "bag"), "loop": False}
    Zones.load(given.get("zones", ""))
    scans: Iterable[Scan] = ()
    if arguments.inputs:
        given |= _own_recordings(arguments.inputs)
    else:
        given |= {"demo": True, "record_audio": True}
        scans = _prepare_scene(folder, given)
    if normal and given.get("novelty") and not given.get("novelty_model"):
        trained = folder / "novelty_model.npz"
        train_site(normal, trained, NoveltyTraining(), AudioInput.pick(given), topic="")
        given["novelty_model"] = str(trained)
    if given.get("novelty") and not given.get("novelty_model"):
        given["novelty"] = _can_be_learnt(arguments.inputs, given)
    system = plan(given)
    _play(system)
    model = given.get("tracker_model")
    request = Request(
        scoring=Scoring(recorded=True, embed_audio=given["record_audio"]),
        tracker_model=TrackerModel.load(Path(model).expanduser()) if model else None,
        tracker=TrackerSettings.pick(given),
        activity=ActivitySettings.pick(given),
        people=_recorded_people(system),
        audio=AudioInput.pick(given),
        normal=tuple(normal),
        originals=tuple(arguments.inputs),
    )
    write_report([folder / "bag"], arguments.labels, request, folder / "report.html")
    request = replace(request, scoring=replace(request.scoring, recorded=False))
    write_site_page([folder / "bag"], request, folder / "site.html", scans)


def _prepare_scene(folder: Path, given: dict[str, Any]) -> Iterable[Scan]:
    """Write the scene's zones, unless the user has others. Return a few scans for the plan."""
    from seq_nodes.ros.playback.demo import ZONES, demo_scans

    if not given.get("zones"):
        given["zones"] = str(folder / "demo_zones.yaml")
        with atomic_write(folder / "demo_zones.yaml") as file:
            file.write(ZONES)
    count = 0 if "skeleton_topic" in given else _PLAN_SCANS
    return (scan for scan, _ in islice(demo_scans(), count))


def _own_recordings(inputs: list[Path]) -> dict[str, Any]:
    """Return the launch arguments that play the recordings to the nodes that can use them."""
    paths = recordings_in(inputs, warn)
    kinds = {kind for path in paths for kind in kinds_in(path)}
    if not kinds:
        raise InputError(f"{paths[0]} holds no scans, skeletons or audio; try `doctor` on it")
    return {
        "play": ",".join(map(str, paths)),
        "tracker": bool(kinds - {"audio"}),
        "novelty": "audio" in kinds,
    }


def _can_be_learnt(inputs: list[Path], given: dict[str, Any]) -> bool:
    """Tell whether the audio is long enough for a detector without a model.

    Raises InputError if it is not, and the recordings have no people either.
    """
    detector = Detector()
    for path in recordings_in(inputs, lambda note: None):
        if "audio" in kinds_in(path):
            sounds = read_sounds(path, AudioInput.pick(given), given.get("audio_topic", ""))
            if any(len(detector.update(sound).scores) for sound in sounds):
                return True
    advice = "under 30 s of audio needs --normal RECORDING or --novelty-model MODEL"
    if not given["tracker"]:
        raise InputError(advice)
    warn(f"the audio is left out: {advice}")
    return False


def _play(system: System) -> None:
    os.environ.update(private_graph())
    with tempfile.TemporaryDirectory(prefix="seq_nodes_") as home:
        os.environ["ROS_HOME"] = home  # the user's site model is neither read nor replaced
        if supervise(system):
            raise KeyboardInterrupt


def _recorded_people(system: System) -> PeopleInput:
    """Return the settings with which the tracker node read the people, for the baselines."""
    tracker = next((node.parameters for node in system.nodes if node.executable == TRACKER), {})
    topics = tracker.get("skeleton_topic", "")
    return PeopleInput(SkeletonInput.pick(tracker), skeleton_topic=topics if "," in topics else "")
