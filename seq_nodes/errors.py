"""The one exception that users are meant to see."""


class InputError(ValueError):
    """A file, message, model or setting is unusable. One line gives the cause and the remedy."""
