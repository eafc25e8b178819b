"""Make the extractor's shipped model.

python -m recipes.lidar --out FOLDER

It needs `make data`. Each stage keeps a checkpoint in FOLDER, and an interrupted run resumes.
The result is default_model.npz, which belongs in seq_nodes/lidar.
"""

from seq_nodes.process import use_one_thread

use_one_thread()

from recipes.lidar.stages import main  # noqa: E402  (the threads are set before NumPy loads)

if __name__ == "__main__":
    main(__doc__)
