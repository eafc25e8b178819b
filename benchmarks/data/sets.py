"""The data sets: what each one holds, and how it is put into the data folder whole."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.data import audio, data_folders, kinect, motion, places, recordings, single_scans
from benchmarks.data.repositories import Sources
from benchmarks.data.writing import with_folder
from seq_nodes.atomic import locked

TRAINING = "Shipped models may be trained on this set, and then carry its credits."
EVALUATION = "For evaluation only: train no shipped model on this set, and do not pass it on."


class DataSet(NamedTuple):
    make: Callable[[Sources, Path], None]
    """Writes the set into an empty folder."""
    outputs: list[str]
    """The files and folders that it writes."""
    use: str = EVALUATION


def _labelled(*names: str) -> list[str]:
    return [f"lidar/{name}{end}" for name in names for end in ("", ".csv", "_unsure.csv")]


def _backgrounds(*names: str) -> list[str]:
    return [f"audio/background/{name}" for name in names]


_CORPUS = _backgrounds("gear_hum", "home_quiet", "kitchen", "meeting", "office", "rain")
SETS = {
    "mocap": DataSet(motion.mocap, ["skeleton/mocap"], TRAINING),
    "activities": DataSet(motion.activities, ["skeleton/activities"], TRAINING),
    "pedestrians": DataSet(motion.pedestrians, ["skeleton/pedestrians"], TRAINING),
    "places": DataSet(places.places, ["lidar/places"], TRAINING),
    "more_places": DataSet(places.more_places, ["lidar/more_places"], TRAINING),
    "sounds": DataSet(audio.sounds, ["sounds"], TRAINING),
    "kinect": DataSet(kinect.kinect, ["skeleton/sensor", "skeleton/multi"]),
    "audio": DataSet(audio.corpus, [*_CORPUS, "audio/events", "audio/machines"]),
    "ambiences": DataSet(audio.ambiences, _backgrounds(*audio.AMBIENCES)),
    "held_out_ambiences": DataSet(audio.held_out_ambiences, _backgrounds(*audio.HELD_OUT)),
    "drone": DataSet(audio.drone, ["drone"]),
    "labs": DataSet(recordings.labs, _labelled("lab_one", "lab_two")),
    "yard": DataSet(recordings.yard, _labelled("yard")),
    "street": DataSet(recordings.street, ["lidar/street"]),
    "hall": DataSet(recordings.hall, ["lidar/hall", "lidar/hall_unsure.csv"]),
    "detections": DataSet(recordings.detections, ["detections"]),
    "scans": DataSet(single_scans.scans, ["scans"]),
    "bodies": DataSet(single_scans.bodies, ["bodies"]),
    "yamnet": DataSet(audio.yamnet, ["yamnet.tflite"]),
}


def get(name: str, clones: Path | None) -> str | None:
    """Make the parts of a set that are missing, and return its terms, or None if it was there.

    The work is done in a scratch folder, and each output is moved into place when all are ready.
    """
    data_set, folder = SETS[name], data_folders()[0]
    scratch = folder / ".unfinished"
    with locked(scratch):
        missing = [o for o in data_set.outputs if not any((f / o).exists() for f in data_folders())]
        if not missing:
            return None
        (folder / "COLCON_IGNORE").touch()
        shutil.rmtree(scratch, ignore_errors=True)  # what a killed run has left
        try:
            out, sources = scratch / "out", Sources(scratch, clones)
            out.mkdir(parents=True)
            data_set.make(sources, out)
            terms = _terms(data_set, sources)
            with_folder(folder / f"terms/{name}.txt").write_text(terms, "utf-8")
            for output in missing:
                (out / output).rename(with_folder(folder / output))
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    return terms


def _terms(data_set: DataSet, sources: Sources) -> str:
    line = "- {credit}. Terms: {licence}. From {repository} at {commit}.\n"
    return "".join([f"{data_set.use}\n", *sorted({line.format(**pin) for pin in sources.used})])
