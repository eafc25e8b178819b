"""The CPU, memory and latency of all three nodes together, over some minutes.

Flags that are not listed here are passed to `seq-nodes run`.
"""

import argparse

import numpy as np

from benchmarks.speed.live_driver import Driver, private_ros
from benchmarks.speed.live_robot import NODES, Robot, Stretch
from seq_nodes.ros.node_settings import NOVELTY

WARM_UP_S = 5


def measure(robot: Robot, minutes: float, stretches: int) -> None:
    """Print a row for each stretch, and what each node has lost."""
    robot.run(WARM_UP_S)
    print(
        "\n| Minute | CPU, % of a core: Lidar + tracker + detector | Memory, MB"
        " | Scan to box, ms: p50, p99 | Scans answered | Boxes a scan |\n"
        "|---|---|---|---|---|---|"
    )
    for count in range(1, stretches + 1):
        stretch = robot.run(60 * minutes / stretches)
        print(f"| {minutes * count / stretches:g} | {' | '.join(cells(stretch))} |", flush=True)
    print(f"\nEvents: {robot.zone_events} of people, {robot.statuses[NOVELTY]['events']} of sounds")
    for name in NODES:
        status = robot.statuses[name]
        counts = (f"{key} {status[key]}" for key in ("received", "dropped", "lost"))
        print(f"- `{name}`: {', '.join(counts)}; {status['message']}")


def cells(stretch: Stretch) -> list[str]:
    def summed(values: dict[str, float], form: str) -> str:
        parts = " + ".join(format(values[name], form) for name in NODES)
        return f"{parts} = {sum(values.values()):{form}}"

    median_ms, worst_ms = np.percentile(stretch.latencies_ms, [50, 99])
    return [
        summed(stretch.cpu_percent, ".1f"),
        summed(stretch.memory_mb, ".0f"),
        f"{median_ms:.0f}, {worst_ms:.0f}",
        f"{len(stretch.latencies_ms)} of {stretch.scans}",
        f"{stretch.people:.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--minutes", type=float, default=3)
    parser.add_argument("--stretches", type=int, default=3, help="rows of the table")
    parser.add_argument("--walk-s", type=float, default=15, help="seconds of distinct scans")
    arguments, flags = parser.parse_known_args()
    with private_ros() as folder, Driver() as driver:
        robot = Robot(driver, folder, arguments.walk_s, flags)
        measure(robot, arguments.minutes, arguments.stretches)


if __name__ == "__main__":
    main()
