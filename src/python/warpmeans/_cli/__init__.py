"""The `warpmeans` command."""

import contextlib
import gc
import importlib
import io
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Sequence
from typing import NoReturn

from .._calls.parameters import InvalidParameterError
from .._core import DeviceError
from .._text.wording import printable
from .arguments import parse_arguments
from .signals import Stopped, end_by


class _WithoutPandas:
    """pyarrow would import pandas just to recognize its types, which doubles a small job's time."""

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def _message(error: Exception, options: Namespace) -> str:
    if isinstance(error, InvalidParameterError) and error.name in options:
        return f"--{error.name.replace('_', '-')} must be {error.expected}, not {error.value!r}."
    return str(error) or "Out of memory."


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit status."""
    options = parse_arguments(arguments)
    try:
        if sys.stdout is None:
            raise OSError("Standard output is closed. To discard it, send it to /dev/null.")
        # Each command loads only the libraries that it needs.
        status: int = importlib.import_module(f"{__name__}.{options.command}").run(options)
        # A full disk may show only now.
        sys.stdout.flush()
    except (ValueError, OSError, MemoryError, DeviceError) as error:
        print(f"warpmeans: {printable(_message(error, options))}", file=sys.stderr)
        return 1
    return status


def run() -> NoReturn:
    """The entry point of a process that does nothing else."""
    # Nearly all objects are those of modules, and searching them for cycles slows a small job.
    gc.set_threshold(100_000)
    sys.meta_path.insert(0, _WithoutPandas())
    # Arrow's own allocator reserves a gigabyte, all of which counts against `ulimit -d`.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # End quietly when the reader has had enough, as `head` does.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    sys.stderr = sys.stderr or io.StringIO()
    try:
        status = main()
    except KeyboardInterrupt:
        end_by(signal.SIGINT)
    except Stopped as stopped:
        end_by(stopped.number)
    if status:
        # Output that could not be written would fail once more as Python exits.
        with contextlib.suppress(OSError):
            (sys.stdout or sys.stderr).close()
    # The garbage collector would search all objects several more times as Python exits.
    gc.freeze()
    sys.exit(status)
