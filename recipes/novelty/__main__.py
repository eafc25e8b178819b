"""Make the detector's shipped networks.

python -m recipes.novelty --out FOLDER

It needs `make data`. An interrupted run resumes from its checkpoints in FOLDER. The .onnx files and
CREDITS.txt belong in seq_nodes/novelty/shipped.
"""

from seq_nodes.process import use_one_thread

use_one_thread()

from recipes.novelty.stages import main  # noqa: E402  (the threads are set before NumPy loads)

if __name__ == "__main__":
    main(__doc__)
