"""Turning every failure to read a file into one line that names the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from seq_nodes.errors import InputError

_MAX_CAUSE_CHARS = 200


@contextmanager
def errors_about(
    path: Path, problem: str = "is damaged", remedy: str = "copy it again"
) -> Iterator[None]:
    """Raise any error of the block as an InputError. `problem` and `remedy` describe bad bytes."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except ImportError:
        raise  # the entry points say how to install the library
    except OSError as error:
        cause = error.strerror or str(error)
        raise InputError(f"{path} cannot be read ({cause}); check the file and TMPDIR") from error
    except Exception as error:  # damaged bytes make the libraries raise any kind of error
        cause = getattr(error, "strerror", "") or " ".join(str(error).split()) or repr(error)
        raise InputError(f"{path} {problem} ({cause[:_MAX_CAUSE_CHARS]}); {remedy}") from error
