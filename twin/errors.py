"""The one exception and the one warning that users are meant to read."""


class InputError(ValueError):
    """Something the user gave cannot be used; the message names the cause. Commands exit with status 2."""


class DataWarning(UserWarning):
    """The input was usable, but not all of it, or not as it stood."""
