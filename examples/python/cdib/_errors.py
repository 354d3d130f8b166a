import sys
import warnings


class Error(RuntimeError):
    """Any failure that cdib reports, in the command's words."""


class InputError(Error, ValueError):
    """A failure that the caller can mend: a bad file, row, setting or argument."""


class CdibWarning(UserWarning):
    """What the command would print as a warning."""


def warn(text: str) -> None:
    """At the line that called the package."""
    level, frame = 1, sys._getframe()
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(text, CdibWarning, stacklevel=level)
