"""The error that commands print as one line."""


class InputError(ValueError):
    """A file, setting or argument that the user can mend; the message names it and the cause."""
