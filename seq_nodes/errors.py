"""The exceptions that users are meant to see."""


class InputError(ValueError):
    """A file, message, model or setting is unusable. One line gives the cause and the remedy."""


class EmptyResultError(InputError):
    """A recording was read, and gave no result. Work on other recordings may go on."""
