"""Entry points of the node executables. Signals are caught before anything slow is imported."""

import os
import signal
import sys
from pkgutil import resolve_name

from seq_nodes.process import one_line_errors, use_one_thread

NODES = {
    "lidar_skeleton_node": "seq_nodes.ros.nodes.lidar:LidarSkeletonNode",
    "skeleton_tracker_node": "seq_nodes.ros.nodes.tracker:SkeletonTrackerNode",
    "acoustic_novelty_node": "seq_nodes.ros.nodes.novelty:AcousticNoveltyNode",
    "microphone_node": "seq_nodes.ros.nodes.microphone:MicrophoneNode",
    "player_node": "seq_nodes.ros.nodes.player:PlayerNode",
    "recorder_node": "seq_nodes.ros.nodes.recorder:RecorderNode",
}
_OLD_PYAUDIO = (
    "PyAudio 0.2.11 does not work on this Python;"
    f" run {sys.executable} -m pip install 'pyaudio>=0.2.12'"
)


def main(executable: str | None = None, parent: int | None = None) -> None:
    """Run a node until it is done, a signal arrives, or the process `parent` has ended."""
    executable = executable or os.path.basename(sys.argv[0])
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))

    def stopped() -> bool:
        return bool(signals) or parent not in (None, os.getppid())

    use_one_thread()
    try:
        with one_line_errors(executable):
            resolve_name(NODES[executable]).run(stopped)
    except SystemError:  # an old PyAudio raises this in the main thread
        if executable != "microphone_node":
            raise
        sys.exit(f"{executable}: {_OLD_PYAUDIO}")
    finally:
        for number in (signal.SIGINT, signal.SIGTERM):  # Python drops its handlers as it exits
            signal.signal(number, signal.SIG_IGN)


if __name__ == "__main__":
    main(sys.argv.pop(1), parent=os.getppid())
