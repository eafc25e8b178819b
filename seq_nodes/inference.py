"""Running a shipped network with ONNX Runtime, on one thread."""

from functools import cache
from pathlib import Path
from typing import Any

from seq_nodes.streams import Array


def run_graph(path: Path, **inputs: Array) -> list[Array]:
    """The outputs of the graph at `path`, which is loaded once a process, when it is first run."""
    return _session(path).run(None, inputs)


@cache
def _session(path: Path) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # it saves no time, and keeps its largest size for good
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
