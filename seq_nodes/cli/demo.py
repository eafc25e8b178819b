"""`seq-nodes demo`: play, track, listen, record and score, on a graph of its own."""

import argparse
import os
import tempfile
from datetime import datetime
from pathlib import Path
from typing import Any

from seq_nodes.cli.flags import add_settings, typed
from seq_nodes.cli.main import main
from seq_nodes.errors import InputError
from seq_nodes.recordings.inputs import kinds_in
from seq_nodes.ros.bringup.loopback import private_graph
from seq_nodes.ros.bringup.supervisor import supervise
from seq_nodes.ros.bringup.system import NOVELTY, TRACKER, plan
from seq_nodes.ros.node_settings import PARAMETERS
from seq_nodes.sources.audio.decoder import AudioInput
from seq_nodes.sources.skeletons.decoder import SkeletonInput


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
    parser.add_argument("--labels", type=Path, help="labels of your recording, as for evaluate")
    parser.add_argument("--rate", type=float, default=1.0, help="playback speed (default 1)")
    parser.add_argument(
        "--record-audio", action="store_true", help="keep your raw audio in the bag and the report"
    )
    for name in ("skeleton", "audio"):
        parser.add_argument(f"--{name}-topic", default=argparse.SUPPRESS, help="in your bag")
    add_settings(parser, *PARAMETERS[TRACKER], *PARAMETERS[NOVELTY])


def run(arguments: argparse.Namespace) -> None:
    folder = arguments.out or Path("demo_output", f"{datetime.now():%Y%m%d_%H%M%S}")
    bag, report = folder / "bag", folder / "report.html"
    if bag.exists() or report.exists():
        raise InputError(f"{folder} holds an earlier demo; give a new folder with --out")
    given: dict[str, Any] = vars(arguments) | {"record": str(bag), "loop": False}
    if arguments.inputs:
        given |= _own_recordings(arguments, folder)
    else:
        given |= {"demo": True, "record_audio": True}
    system = plan(given)

    os.environ.update(private_graph())
    with tempfile.TemporaryDirectory(prefix="seq_nodes_") as home:
        os.environ["ROS_HOME"] = home  # a site model of the user's is neither read nor replaced
        if supervise(system):
            raise KeyboardInterrupt
    scoring = ["labels", "normal", *SkeletonInput.declarations(), *AudioInput.declarations()]
    flags = [
        f"--{name.replace('_', '-')}={text}" for name, text in typed(arguments, scoring).items()
    ]
    flags += ["--embed-audio"] * given["record_audio"]
    main(["evaluate", str(bag), "--recorded", "--report", str(report), *flags])


def _own_recordings(arguments: argparse.Namespace, folder: Path) -> dict[str, Any]:
    """Sound is novel only against a model of its site, so without one the audio is left out."""
    kinds = {kind for path in arguments.inputs for kind in kinds_in(path)}
    model = getattr(arguments, "novelty_model", "")
    if "audio" in kinds and not model:
        if arguments.normal:
            model = str(folder / "novelty_model.npz")
            main(["train", "novelty", str(arguments.normal), "--out", model])
        elif "skeletons" in kinds:
            print("The audio is left out: give --normal RECORDING or --novelty-model MODEL for it.")
        else:
            raise InputError(
                "audio is judged against its site's normal sound;"
                " add --normal RECORDING or --novelty-model MODEL"
            )
    return {
        "play": ",".join(map(str, arguments.inputs)),
        "tracker": "skeletons" in kinds,
        "novelty": "audio" in kinds and bool(model),
        "novelty_model": model,
    }
