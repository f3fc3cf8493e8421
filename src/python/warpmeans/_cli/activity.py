"""Shows that the command is at work."""

import contextlib
import sys

from .._text.wording import printable


def working(activity: str) -> contextlib.AbstractContextManager[object]:
    """A spinner on standard error, if someone is watching. Only then is Rich imported."""
    if not sys.stderr.isatty():
        return contextlib.nullcontext()
    from rich.console import Console
    from rich.text import Text

    return Console(stderr=True).status(Text(printable(activity)))
