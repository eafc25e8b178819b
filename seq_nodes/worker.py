"""Learning in another process, so that it holds neither the node's interpreter nor its memory."""

import contextlib
import itertools
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import IO, Any

from seq_nodes.errors import InputError

Job = Callable[[Iterator[Any]], Iterable[Any]]


@dataclass(frozen=True)
class Failure:
    """The last reply of a job that did not finish."""

    reason: str


class Worker:
    """Runs the generator `module:function` in a child at low priority. No method blocks for long.

    The function takes an iterator over what is sent and yields replies. Naming it by a string
    keeps its imports out of the parent. The child ends with its parent, however that ends.
    """

    def __init__(self, job: str) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-c", f"import {__name__} as worker; worker.serve({job!r})"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for the parent to handle
        )
        self._requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=self._write, args=[self._process.stdin], daemon=True).start()
        threading.Thread(target=self._read, args=[self._process.stdout], daemon=True).start()

    def send(self, request: object) -> None:
        self._requests.put(pickle.dumps(request))

    def replies(self) -> list[Any]:
        """What the job has yielded since the last call, ending in a Failure if it broke."""
        return [pickle.loads(self._replies.get()) for _ in range(self._replies.qsize())]

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._requests.put(None)

    def _write(self, pipe: IO[bytes]) -> None:
        with contextlib.suppress(BrokenPipeError), pipe:
            while (request := self._requests.get()) is not None:
                pickle.dump(request, pipe)
                pipe.flush()

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe:
            _forward(pipe, self._replies)
        if code := self._process.wait():
            failure = Failure(f"the learning process ended with code {code}")
            self._replies.put(pickle.dumps(failure))


def _forward(pipe: IO[bytes], messages: "queue.SimpleQueue[Any]") -> None:
    """Messages stay pickled on these threads: unpickling imports, which races with the job."""
    with contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            messages.put(pickle.load(pipe))


def serve(job_name: str) -> None:
    """The child's side."""
    os.nice(15)
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a stray print must not end up among the replies

    def listen() -> None:
        _forward(os.fdopen(0, "rb"), requests)
        os._exit(1)

    def run() -> Iterator[Any]:
        try:
            job: Job = resolve_name(job_name)
            yield from job(pickle.loads(requests.get()) for _ in itertools.count())
        except ImportError as error:
            yield Failure(f"{error.name} is not installed for {sys.executable}")
        except (InputError, OSError) as error:
            yield Failure(str(error))

    threading.Thread(target=listen, daemon=True).start()
    for reply in run():
        pickle.dump(pickle.dumps(reply), replies)
        replies.flush()
    os._exit(0)
