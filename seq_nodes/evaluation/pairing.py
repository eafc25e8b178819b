"""Finding the recording that each label file belongs to."""

from collections.abc import Sequence
from pathlib import Path

from seq_nodes.errors import InputError
from seq_nodes.recordings.files.labels import holds_paths, names_recordings

Task = tuple[Path, str]
"""A recording, and which of `people` and `audio` is scored in it."""


def pair_labels(tasks: Sequence[Task], labels: Sequence[Path]) -> dict[Task, Path]:
    """Return the label file of each task that has one.

    If only one recording is of the file's kind, the file belongs to it.
    Otherwise it belongs to the recording that has its name.
    A file with a column of file names belongs to all recordings that have no other file.
    """
    paired: dict[Task, Path] = {}
    for file in sorted(labels, key=names_recordings):
        kind = "people" if holds_paths(file) else "audio"
        fitting = [task for task in tasks if task[1] == kind]
        if not fitting:
            raise InputError(
                f"{file} labels no {kind} in these recordings. A file with the columns t, x, y is"
                " about people, and any other about sounds; check its columns and the recordings"
            )
        chosen = fitting if len(fitting) == 1 else _named_like(file, fitting)
        if not chosen and names_recordings(file):
            chosen = [task for task in fitting if task not in paired]
        elif len(chosen) > 1:
            chosen = []
        if not chosen or chosen[0] in paired:
            raise InputError(
                f"it is unclear which recording {file} labels; give each one label file, named"
                " as it is, or one file with a filename column"
            )
        paired |= dict.fromkeys(chosen, file)
    return paired


def _named_like(file: Path, tasks: list[Task]) -> list[Task]:
    named = [task for task in tasks if file.stem in (task[0].stem, task[0].name)]
    beside = [task for task in named if task[0].parent == file.parent]
    return beside or named
