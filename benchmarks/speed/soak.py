"""Twenty minutes through both live nodes: memory and time a message must stay flat."""

import argparse

from benchmarks.speed.live_driver import CHUNK_S, FRAME_S, Driven, crowd, paced, private_ros, room
from seq_nodes.ros.node_settings import NOVELTY, TRACKER

STRETCHES = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    stretch_s = parser.parse_args().minutes * 60 / STRETCHES
    people, sound = crowd(20), room(48_000, 2)
    print("| Minute | Tracker: MB | CPU ms a message | Detector: MB | CPU ms a message |")
    print("|---|---|---|---|---|")
    with private_ros(), Driven(TRACKER) as tracker, Driven(NOVELTY) as novelty:
        nodes = (tracker, novelty)
        for stretch in range(1, STRETCHES + 1):
            before = [(node.cpu_s, node.sent) for node in nodes]
            for _ in paced(stretch_s, CHUNK_S):
                novelty.send(next(sound))
                if tracker.sent < novelty.sent * CHUNK_S / FRAME_S:
                    tracker.send(next(people))
            cells = [
                f"{node.memory_mb:.1f} | {1e3 * (node.cpu_s - cpu_s) / (node.sent - sent):.2f}"
                for node, (cpu_s, sent) in zip(nodes, before, strict=True)
            ]
            print(f"| {stretch * stretch_s / 60:g} | {' | '.join(cells)} |", flush=True)
        for node in nodes:
            node.health()  # the next status counts the last message
            print(f"\nSent {node.sent}: {node.health()}")


if __name__ == "__main__":
    main()
