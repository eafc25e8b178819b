"""Applying a function to a stream of items on several cores, in order and in bounded memory.

Each worker has a pipe of its own. The standard library's pools share one, and wait for ever if a
worker is killed in the middle of a message.
"""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from seq_nodes.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_TASKS_A_WORKER = 4
_MAX_KILLS = 3
_CONTEXT = multiprocessing.get_context("spawn")
"""A forked worker would inherit the locks that other libraries' threads are holding."""


def worker_count(jobs: int) -> int:
    """Return `jobs`, or for 0 the number of cores that this process may use."""
    return jobs or len(os.sched_getaffinity(0))


def parallel_map(
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int, ahead: int = 0
) -> Generator[Result, None, None]:
    """Yield what `map` would, computed by `jobs` processes, or by one a core for 0.

    When a worker is killed, as for lack of memory, a new one does its item again. At most
    `ahead` items are taken before their results are yielded; 0 allows a few for each worker.
    """
    count = worker_count(jobs)
    ahead = ahead or count * _TASKS_A_WORKER
    if count == 1:
        yield from map(function, items)
        return
    pool = _Pool(function, min(count, ahead))
    tasks: deque[_Task] = deque()
    try:
        for item in items:
            tasks.append(_Task(item))
            pool.start(tasks[-1])
            while tasks and (tasks[0].done or len(tasks) >= ahead):
                yield pool.result(tasks.popleft())
        while tasks:
            yield pool.result(tasks.popleft())
    finally:
        pool.close()


@dataclass
class _Task:
    item: Any
    done: bool = False
    result: Any = None
    error: Exception | None = None
    kills: int = 0


class _Pool:
    """Workers that are known by their pipes."""

    def __init__(self, function: Callable[[Any], Any], size: int) -> None:
        self._function = function
        self._size = size
        self._processes: dict[Any, Any] = {}
        self._busy: dict[Any, _Task] = {}
        self._new: set[Any] = set()
        """Those that have yet to be sent the function."""

    def start(self, task: _Task) -> None:
        """Give the task to a worker, once one is free."""
        while len(self._busy) == self._size:
            self._collect()
        while len(self._processes) < self._size:  # all at once, so that they load side by side
            self._new_worker()
        pipe = next(pipe for pipe in self._processes if pipe not in self._busy)
        self._busy[pipe] = task
        with suppress(ConnectionError):  # a dead worker is noticed when its result is due
            if pipe in self._new:
                self._new.remove(pipe)
                pipe.send(self._function)
            pipe.send(task.item)

    def result(self, task: _Task) -> Any:
        """Wait for the task, and return or raise what the function did."""
        while not task.done:
            self._collect()
        if task.error:
            raise task.error
        return task.result

    def close(self) -> None:
        for pipe in list(self._processes):
            self._end_worker(pipe)

    def _collect(self) -> None:
        pipe: Any = wait(list(self._busy))[0]
        task = self._busy.pop(pipe)
        try:
            task.result, task.error = pipe.recv()
            task.done = True
        except (EOFError, OSError):
            self._end_worker(pipe)
            task.kills += 1
            if task.kills == _MAX_KILLS:
                raise InputError(
                    "workers keep being killed, perhaps for lack of memory; try --jobs 1"
                ) from None
            self.start(task)

    def _new_worker(self) -> None:
        pipe, far_end = multiprocessing.Pipe()
        with far_end:
            process = _CONTEXT.Process(target=_serve, args=[far_end], daemon=True)
            process.start()
        self._processes[pipe] = process
        self._new.add(pipe)

    def _end_worker(self, pipe: Connection) -> None:
        process = self._processes.pop(pipe)
        process.kill()
        process.join()
        pipe.close()


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):  # the parent is gone
        function = pipe.recv()
        while True:
            item = pipe.recv()
            try:
                pipe.send((function(item), None))
            except Exception as error:
                pipe.send((None, error))


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)
