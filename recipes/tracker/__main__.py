"""Make the tracker's shipped weights.

python -m recipes.tracker --out FOLDER

It needs `make data`. Each stage writes one file to FOLDER, and is skipped if that file is there.
The three .npz files belong in seq_nodes/tracker/shipped.
"""

from seq_nodes.process import use_one_thread

use_one_thread()

from recipes.tracker.stages import main  # noqa: E402  (the threads are set before NumPy loads)

if __name__ == "__main__":
    main(__doc__)
