import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from seq_nodes.errors import InputError
from seq_nodes.process import use_one_thread

use_one_thread()
# A shell ignores SIGINT in a background job, and the processes under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder with the real recordings (`data`) and the acceptance benchmarks (`tools`)."""
    folder = Path(os.environ.get("SEQ_NODES_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip(f"the real recordings are not in {folder}; set SEQ_NODES_SHARED")
    return folder


@pytest.fixture(scope="session")
def yamnet():
    """The path of the model that names sounds."""
    from benchmarks.data import data_path

    pytest.importorskip("ai_edge_litert", reason="needs the `names` extra")
    try:
        return str(data_path("yamnet.tflite"))
    except InputError:
        pytest.skip("needs `make data ARGS=yamnet`")
