"""Every table of docs/performance.md, each beside its peers. Run it on an idle machine."""

import argparse
import os
import subprocess
import sys

from seq_nodes.process import use_one_thread

PARTS = {
    "lidar": "benchmarks.lidar.speed",
    "tracker": "benchmarks.tracker.speed",
    "detector": "benchmarks.novelty.speed",
    "nodes": "benchmarks.speed.nodes",
    "verbs": "benchmarks.speed.verbs",
    "bags": "benchmarks.speed.bags",
}
WITH_LONG_INPUTS = ("verbs", "bags")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--long", action="store_true", help="use much longer inputs")
    arguments = parser.parse_args()
    use_one_thread()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # start-up is timed as installed, with bytecode
    for part in arguments.only:
        long = ["--long"] * (arguments.long and part in WITH_LONG_INPUTS)
        subprocess.run([sys.executable, "-m", PARTS[part], *long], check=True)
        print(flush=True)


if __name__ == "__main__":
    main()
