"""From recordings and label files to the sections of a report."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from seq_nodes.errors import InputError
from seq_nodes.evaluation.novelty.sounds import evaluate_sounds
from seq_nodes.evaluation.report.section import Section
from seq_nodes.evaluation.settings import Request
from seq_nodes.evaluation.tracking.people import evaluate_people
from seq_nodes.recordings.bags.reader import Bag, is_bag
from seq_nodes.recordings.bags.recorded import own_topic
from seq_nodes.recordings.bags.topics import listing
from seq_nodes.recordings.files.skeleton_csv import holds_skeletons
from seq_nodes.recordings.files.tables import holds_paths
from seq_nodes.recordings.inputs import Recording

MAX_RECORDINGS = 200
_EVALUATORS: dict[str, Callable[[Recording, Path | None, Request], Section]] = {
    "skeletons": evaluate_people,
    "audio": evaluate_sounds,
}
_OUTPUTS = {"skeletons": "tracks", "audio": "scores"}


@dataclass(frozen=True)
class Report:
    request: Request
    sections: list[Section]
    notes: list[str]
    """What was left out or dropped."""


def evaluate(paths: Sequence[Path], labels: Sequence[Path], request: Request) -> Report:
    """One section for the people and one for the sounds of each recording, where it has them."""
    if len(paths) > MAX_RECORDINGS:
        raise InputError(
            f"{len(paths)} recordings are over the limit of {MAX_RECORDINGS} for one report;"
            " evaluate some at a time"
        )
    with ExitStack() as stack:
        notes = stack.enter_context(_warnings_as_notes())
        recordings = [stack.enter_context(Bag(path)) if is_bag(path) else path for path in paths]
        tasks = [(r, kind) for r in recordings for kind in _kinds(r, request, notes)]
        if not tasks:
            raise InputError(notes[-1].removesuffix("."))
        paired = _pair(tasks, labels)
        sections = [_EVALUATORS[kind](r, paired.get((r, kind)), request) for r, kind in tasks]
    return Report(request, sections, notes)


def _kinds(recording: Recording, request: Request, notes: list[str]) -> list[str]:
    """What can be evaluated in a recording, with a note on what else it holds."""
    inputs = [kind for kind in _OUTPUTS if request.holds(recording, kind)]
    outputs, namespace = [], request.scoring.namespace
    if isinstance(recording, Bag):
        prefix = "/" + namespace.strip("/")
        if namespace and not any(name.startswith(prefix) for name in recording.topics):
            raise InputError(f"{recording} has nothing in {prefix}; it holds {listing(recording)}")
        wanted = [kind for kind in _OUTPUTS if request.scoring.recorded or kind not in inputs]
        outputs = [k for k in wanted if own_topic(recording, _OUTPUTS[k], namespace)]
        if not inputs and not outputs:
            raise InputError(
                f"{recording} has no skeletons or audio; it holds {listing(recording)}"
            )
    elif not inputs:
        raise InputError(f"{recording} is no bag, skeleton file or audio file; check the path")
    elif inputs == ["skeletons"] and not (
        recording.suffix.lower() == ".npz" or holds_skeletons(recording)
    ):
        raise InputError(
            f"{recording} has no header row with the columns t, joint, x, y, z; add one, or"
            " give it after --labels"
        )

    if request.scoring.recorded:
        notes += [
            f"{recording} holds no {_OUTPUTS[kind]} for its {kind}; leave out --recorded to run"
            " the model."
            for kind in inputs
            if kind not in outputs
        ]
        return outputs
    notes += [
        f"{recording} holds {_OUTPUTS[kind]} but no {kind}; add --recorded to score them."
        for kind in outputs
    ]
    if "audio" in inputs and not request.novelty_model:
        notes.append(f"The audio in {recording} needs a model; give one with --novelty-model.")
        inputs.remove("audio")
    return inputs


def _pair(
    tasks: list[tuple[Recording, str]], labels: Sequence[Path]
) -> dict[tuple[Recording, str], Path]:
    """A label file goes with the only recording of its kind, or else with that of its name."""
    paired = {}
    for file in labels:
        kind = "skeletons" if holds_paths(file) else "audio"
        fitting = [task for task in tasks if task[1] == kind]
        if not fitting:
            raise InputError(
                f"{file} labels no {kind} that can be evaluated here; labels of people need the"
                " columns t, id, x, y, and labels of sounds need audio and a model"
            )
        if len(fitting) > 1:
            named = [task for task in fitting if Path(str(task[0])).stem == file.stem]
            fitting = [t for t in named if Path(str(t[0])).parent == file.parent] or named
        if len(fitting) != 1 or fitting[0] in paired:
            raise InputError(
                f"it is unclear which recording {file} labels; give each one label file,"
                " named as it is"
            )
        paired[fitting[0]] = file
    return paired


@contextmanager
def _warnings_as_notes() -> Iterator[list[str]]:
    """A recording is read several times, and what it lacks belongs in the report, once."""
    notes: list[str] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if (note := f"{record.getMessage()}.") not in notes:
                notes.append(note)

    log, collector = logging.getLogger("seq_nodes"), Collector()
    log.addHandler(collector)
    log.propagate = False
    try:
        yield notes
    finally:
        log.removeHandler(collector)
        log.propagate = True
