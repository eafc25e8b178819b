"""Re-make the extractor's shipped networks on one core: python -m benchmarks.lidar.make_model"""

import argparse
import logging
from pathlib import Path

from benchmarks.tracker.data import mocap
from seq_nodes.lidar.learning.refine import train_refiner
from seq_nodes.lidar.learning.train import train
from seq_nodes.lidar.learning.verify import train_verifier
from seq_nodes.lidar.networks import SHIPPED
from seq_nodes.process import one_torch_thread

REFINER_SCANS, REFINER_STEPS = 13_600, 6000
VERIFIER_SCANS, VERIFIER_STEPS = 11_000, 4000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=SHIPPED, help="a folder for the graphs")
    parser.add_argument("--rounds", type=int, default=64, help="of 400 scans each")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    arguments.out.mkdir(parents=True, exist_ok=True)
    clips = mocap(held_out=False)
    with one_torch_thread():
        person = train(clips, arguments.out, arguments.rounds)
        train_refiner(clips, arguments.out, REFINER_SCANS, REFINER_STEPS)
        train_verifier(clips, person, arguments.out, VERIFIER_SCANS, VERIFIER_STEPS)


if __name__ == "__main__":
    main()
