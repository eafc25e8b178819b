"""The versioned model format: a NumPy archive of numeric arrays and one JSON header."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from seq_nodes.atomic import atomic_write
from seq_nodes.errors import InputError
from seq_nodes.streams import Array

VERSION = 1
MAX_MODEL_BYTES = 256 * 2**20
_HEADER = "header.json"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError)


@dataclass(frozen=True)
class ModelFile:
    """A model as stored. `kind` is `tracker` or `novelty`; `header` is anything JSON holds."""

    kind: str
    header: dict[str, Any]
    arrays: dict[str, Array]

    def save(self, path: Path) -> None:
        """Write atomically. Equal models give equal bytes."""
        if not all(np.isfinite(array).all() for array in self.arrays.values()):
            raise InputError(f"the model holds non-finite numbers, so {path} was not written")
        header = {"version": VERSION, "kind": self.kind, **self.header}
        with atomic_write(path, "wb") as file, zipfile.ZipFile(file, "w") as archive:
            archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, allow_nan=False))
            for name, array in self.arrays.items():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                    np.save(member, array, allow_pickle=False)


@contextmanager
def open_model(path: Path, kind: str) -> Iterator[ModelFile]:
    """Read a model of `kind`. A missing key or wrong shape met in the block counts as damage."""
    if not path.is_file():
        raise InputError(f"no model at {path}; make one with `seq-nodes train {kind}`")
    try:
        yield _read(path, kind)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (*_DAMAGE, RuntimeError, MemoryError) as error:
        raise InputError(
            f"{path} is cut off, damaged or not a seq_nodes model; copy or train it again"
        ) from error


def _read(path: Path, kind: str) -> ModelFile:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
            raise InputError(f"a model may hold {MAX_MODEL_BYTES >> 20} MB at most")
        header = json.loads(archive.read(_HEADER))
        if (version := header["version"]) > VERSION:
            raise InputError(f"model format {version} is newer than {VERSION}; upgrade seq_nodes")
        if header["kind"] != kind:
            raise InputError(f"this is a {header['kind']!r} model; give a {kind} model here")
        arrays = {
            name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
            for name in archive.namelist()
            if name != _HEADER
        }
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("non-finite weights")
    del header["version"], header["kind"]
    return ModelFile(kind, header, arrays)
