"""Scoring recordings against their labels."""

from collections.abc import Sequence
from pathlib import Path

from seq_nodes.errors import InputError
from seq_nodes.evaluation.feedback import Feedback, Progress
from seq_nodes.evaluation.novelty.sounds import evaluate_sounds
from seq_nodes.evaluation.pairing import pair_labels
from seq_nodes.evaluation.reader import OUTPUT_TOPICS, Reader, readers_of
from seq_nodes.evaluation.report.section import Report
from seq_nodes.evaluation.settings import Request
from seq_nodes.evaluation.tracking.people import evaluate_people
from seq_nodes.recordings.files.labels import holds_paths
from seq_nodes.recordings.files.skeleton_csv import holds_detections, holds_skeletons
from seq_nodes.recordings.finding import TABLE_SUFFIXES

_EVALUATORS = {"people": evaluate_people, "audio": evaluate_sounds}


def evaluate(
    inputs: Sequence[Path], labels: Sequence[Path], request: Request, progress: Progress
) -> Report:
    """Return a section for the people and one for the sounds of each recording that has them."""
    notes: list[str] = []
    feedback = Feedback(notes.append, progress)
    sections = []
    with readers_of(inputs, request, feedback, labels) as readers:
        tasks = {(each.path, kind): each for each in readers for kind in _kinds_to_score(each)}
        paired = pair_labels(list(tasks), labels) if tasks else {}
        for (path, kind), reader in tasks.items():
            with feedback.noting_empty():
                sections.append(_EVALUATORS[kind](reader, paired.get((path, kind))))
    if not sections:
        raise InputError(notes[-1] if notes else "every input is also given after --labels")
    sentences = [f"{note}." for note in dict.fromkeys(notes)]  # audio is read more than once
    return Report(sections, request.settings_in_effect(), sentences)


def _kinds_to_score(reader: Reader) -> list[str]:
    """Return which of `people` and `audio` can be scored, and warn of what cannot."""
    path, warn, recorded = reader.path, reader.feedback.warn, reader.request.scoring.recorded
    wanted = [kind for kind in OUTPUT_TOPICS if recorded or kind not in reader.inputs]
    outputs = [kind for kind in wanted if reader.topic(OUTPUT_TOPICS[kind])]
    if not reader.inputs and not outputs:
        if reader.bag is reader.recording:
            raise InputError(f"{path} has no skeletons, scans or audio; it holds {reader.contents}")
        raise InputError(f"{path} is no bag, skeleton file or audio file; check the path")
    if _looks_like_labels(path):
        warn(f"{path} is taken as detections; if it is the truth, give it after --labels")
    for kind, topic in OUTPUT_TOPICS.items():
        if not recorded and kind in outputs:
            warn(f"{path} holds {topic} but no {kind}; add --recorded to score them")
        if recorded and kind in reader.inputs and kind not in outputs:
            warn(f"{path} holds no {topic} for its {kind}; leave out --recorded to run the model")
    return outputs if recorded else reader.inputs


def _looks_like_labels(path: Path) -> bool:
    """Tell whether a file is a table of positions that has ids and no joints."""
    is_table = path.suffix.lower() in TABLE_SUFFIXES and path.is_file()
    return is_table and holds_paths(path) and not (holds_detections(path) or holds_skeletons(path))
