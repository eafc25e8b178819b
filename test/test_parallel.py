import itertools
import multiprocessing
import signal
import subprocess

import pytest

from seq_nodes.errors import InputError
from seq_nodes.parallel import parallel_map


def test_results_are_whole_and_in_order_though_workers_are_killed(tmp_path):
    def command(number):
        """Kills its worker the first time, for a multiple of seven."""
        kill = f"mkdir {tmp_path}/{number} 2>/dev/null && kill -9 $PPID; " * (number % 7 == 0)
        return f"{kill}echo {number}"

    results = parallel_map(subprocess.getoutput, map(command, range(20)), 3)
    assert list(results) == [str(number) for number in range(20)]
    assert len(list(tmp_path.iterdir())) == 3


def test_an_item_that_always_kills_ends_the_work():
    with pytest.raises(InputError, match="keep being killed"):
        list(parallel_map(signal.raise_signal, [signal.SIGKILL], 2))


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
