import itertools
import multiprocessing
import os
import signal
from functools import partial

import pytest

from seq_nodes.errors import InputError
from seq_nodes.parallel import parallel_map


def square_unless_killed(marks, number):
    """Kills its process the first time that it is given a multiple of seven."""
    if number % 7 == 0 and not (marks / str(number)).exists():
        (marks / str(number)).touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return number**2


def kill(_):
    os.kill(os.getpid(), signal.SIGKILL)


def test_results_are_whole_and_in_order_though_workers_are_killed(tmp_path):
    results = parallel_map(partial(square_unless_killed, tmp_path), range(30), 3)
    assert list(results) == [number**2 for number in range(30)]
    assert len(list(tmp_path.iterdir())) == 5


def test_an_item_that_always_kills_ends_the_work():
    with pytest.raises(InputError, match="keep being killed"):
        list(parallel_map(kill, [1], 2))


def test_an_error_comes_after_the_results_before_it():
    results = parallel_map(int, ["1", "2", "three", "4"], 2)
    assert [next(results), next(results)] == [1, 2]
    with pytest.raises(ValueError, match="three"):
        next(results)


def test_an_endless_input_is_read_only_a_little_ahead():
    items = itertools.count()
    results = parallel_map(bytes, (10**6 + item for item in items), 2)
    assert [len(next(results)) - 10**6 for _ in range(5)] == [0, 1, 2, 3, 4]
    results.close()
    assert next(items) <= 5 + 8
    assert multiprocessing.active_children() == []
