import sys
import time

from seq_nodes.worker import Failure, Worker


def replies(job, requests, count):
    worker, found, end = Worker(job), [], time.monotonic() + 60
    for request in requests:
        worker.send(request)
    while len(found) < count and time.monotonic() < end:
        found += worker.replies()
        time.sleep(0.01)
    worker.close()
    return found


def test_replies_come_in_order_and_a_request_is_taken_as_it_was_when_sent():
    def requests():
        numbers = [1]
        for _ in range(3):
            yield numbers
            numbers.append(2)

    assert replies("builtins:enumerate", requests(), 3) == [(0, [1]), (1, [1, 2]), (2, [1, 2, 2])]


def test_a_missing_library_names_the_interpreter():
    assert replies("absent_library:job", [], 1) == [
        Failure(f"absent_library is not installed for {sys.executable}")
    ]


def test_a_crash_is_the_last_reply():
    assert replies("itertools:accumulate", [1, "a"], 2) == [
        1,
        Failure("the learning process ended with code 1"),
    ]
