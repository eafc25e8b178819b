"""Writing the tables of one or more recordings. Several recordings are shared among processes."""

import csv
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import IO

from seq_nodes.atomic import atomic_write
from seq_nodes.cli.tables import EVENTS, RECORDING, Row, Table
from seq_nodes.cli.terminal import terminal_feedback
from seq_nodes.errors import EmptyResultError, InputError
from seq_nodes.evaluation.feedback import Feedback
from seq_nodes.user_text import text_cell
from seq_nodes.worker import parallel_map, worker_count

Job = Callable[[Path, Feedback], Iterator[Mapping[Table, Sequence[Row]]]]
"""Takes one recording, and yields the next rows of each table until the recording ends."""
_Files = Mapping[Table, IO[str]]
_Counts = Counter[Table | str]
"""The number of rows of each table, and of events of each name."""


def write_tables(
    job: Job, recordings: Sequence[Path], paths: Mapping[Table, Path], jobs: int
) -> None:
    """Write each table to its path, and print how many rows it has."""
    with terminal_feedback() as feedback, ExitStack() as stack:
        files = {table: stack.enter_context(atomic_write(path)) for table, path in paths.items()}
        for table, file in files.items():
            print(*table.columns, *[RECORDING] if recordings[1:] else [], sep=",", file=file)
        if recordings[1:]:
            counts = _write_many(job, recordings, files, jobs, feedback)
        else:
            counts = _write_rows(job(recordings[0], feedback), files)
    for table, path in paths.items():
        print(f"{path}: {counts.pop(table, 0)} {table.name}", file=sys.stderr)
    if names := [f"{name} ({count})" for name, count in counts.most_common() if name]:
        print(f"Named sounds: {', '.join(names)}", file=sys.stderr)


def _write_rows(
    batches: Iterator[Mapping[Table, Sequence[Row]]], files: _Files, *last_cells: str
) -> _Counts:
    counts: _Counts = Counter()
    writers = {table: csv.writer(file, lineterminator="\n") for table, file in files.items()}
    for batch in batches:
        for table, rows in batch.items():
            writers[table].writerows((*row, *last_cells) for row in rows)
            counts[table] += len(rows)
            if table is EVENTS:
                counts.update(str(row[EVENTS.columns.index("name")]) for row in rows)
    return counts


def _write_many(
    job: Job, recordings: Sequence[Path], files: _Files, jobs: int, feedback: Feedback
) -> _Counts:
    """Let workers write each recording's rows to temporary files, and join those in order."""
    totals: _Counts = Counter()
    reasons_for_no_result = []
    with tempfile.TemporaryDirectory(prefix="seq_nodes_") as scratch:
        tasks = [
            (recording, {table: Path(scratch, f"{number}_{table.name}") for table in files})
            for number, recording in enumerate(recordings)
        ]
        workers = min(worker_count(jobs), len(tasks))
        with closing(parallel_map(partial(_write_parts, job), tasks, workers)) as results:
            for done, (counts, warnings) in enumerate(results, 1):
                if counts is None:
                    reasons_for_no_result.append(warnings[-1])
                if len(reasons_for_no_result) == len(tasks):
                    raise InputError(f"no recording gave a result; {reasons_for_no_result[0]}")
                for warning in warnings:
                    feedback.warn(warning)
                for table, part in tasks[done - 1][1].items() if counts else ():
                    with open(part, encoding="utf-8", newline="") as rows:
                        shutil.copyfileobj(rows, files[table])
                    part.unlink()
                totals.update(counts)
                feedback.progress(done / len(tasks), f"{done} of {len(tasks)} recordings")
    return totals


def _write_parts(
    job: Job, task: tuple[Path, Mapping[Table, Path]]
) -> tuple[_Counts | None, list[str]]:
    """Write one recording's rows in a worker. Return their counts, or None, and the warnings."""
    recording, parts = task
    warnings: list[str] = []
    with ExitStack() as stack:
        files = {
            table: stack.enter_context(open(part, "w", encoding="utf-8", newline=""))
            for table, part in parts.items()
        }
        try:
            batches = job(recording, Feedback(warnings.append))
            return _write_rows(batches, files, text_cell(recording)), warnings
        except EmptyResultError as error:
            return None, [*warnings, str(error)]
