"""The error that blames a source and not one of its messages."""

from seq_nodes.errors import InputError


class SetupError(InputError):
    """The settings do not suit the source as a whole, so dropping one message will not help."""
