"""Turning recordings into tables, several at once on several cores."""

import argparse
import csv
import os
import signal
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from seq_nodes.recordings.files.tables import table_writer, text_cell

Rows = Sequence[Sequence[object]]
Job = Callable[[Path], Iterator[Sequence[Rows]]]
"""For one recording, again and again, the next rows of each table."""
Tables = Mapping[Path, Sequence[str]]
"""Each table's path and columns."""


def add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs", type=int, default=0, help="recordings to work on at once (default: one a core)"
    )


def write_tables(job: Job, recordings: Sequence[Path], tables: Tables, jobs: int) -> int:
    """The number of rows in the first table. Several recordings add a column `recording`."""
    if len(recordings) == 1:
        return _write(job, (recordings[0], tables))
    import multiprocessing

    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="seq_nodes_")))
        writers = [
            stack.enter_context(table_writer(path, [*columns, "recording"]))
            for path, columns in tables.items()
        ]
        tasks = [
            (recording, {scratch / f"{n}_{k}": names for k, names in enumerate(tables.values())})
            for n, recording in enumerate(recordings)
        ]
        processes = min(jobs if jobs > 0 else len(os.sched_getaffinity(0)), len(tasks))
        pool = stack.enter_context(multiprocessing.Pool(processes, _leave_signals_to_parent))
        total = 0
        counts = pool.imap(partial(_write, job), tasks)
        for (recording, parts), count in zip(tasks, counts, strict=True):
            total, name = total + count, text_cell(str(recording))
            for write, part in zip(writers, parts, strict=True):
                with open(part, newline="") as file:
                    next(file)
                    write([*row, name] for row in csv.reader(file))
                part.unlink()
    return total


def _write(job: Job, task: tuple[Path, Tables]) -> int:
    recording, tables = task
    count = 0
    with ExitStack() as stack:
        writers = [stack.enter_context(table_writer(*table)) for table in tables.items()]
        for rows in job(recording):
            count += len(rows[0])
            for write, some in zip(writers, rows, strict=True):
                write(some)
    return count


def _leave_signals_to_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
