"""Writes results without ever leaving half a file, or touching an input."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from .._core import ModelFileError
from .._input.frames import is_pattern, names_parquet
from .._table.reading import standard_input
from .._table.table import InputError
from .signals import deferring_signals, raising_on_signals


def _target(output: Path) -> Path:
    """Where an output is written. Its own path may not exist yet, as with new/../old."""
    return Path(os.path.realpath(output))


def _files_of(source: str | Path) -> list[os.stat_result]:
    if source == "-":
        return [os.fstat(standard_input().fileno())]
    files = [Path(source)]
    if names_parquet(files[0]):
        from .._input.parquet import parquet_files

        files = parquet_files(files[0])
    return [file.stat() for file in files if file.exists()]


def _would_join(target: Path, source: str | Path) -> bool:
    """Whether a file there would be read as one more part of a table."""
    path = Path(os.path.realpath(source))
    if source == "-" or not (path.is_dir() or is_pattern(path)):
        return False
    return path in target.parents or target.match(str(path))


def check_outputs(outputs: Sequence[Path], inputs: Sequence[str | Path]) -> None:
    """Refuses, before any work is done, an output that is an input under any name."""
    sources = [file for source in inputs for file in _files_of(source)] if outputs else []
    for output in outputs:
        target = _target(output)
        if any(_would_join(target, source) for source in inputs):
            raise InputError(f"{output} would lie among the input's parts. Give another --out.")
        folder = next(parent for parent in target.parents if parent.exists())
        if not folder.is_dir():
            raise InputError(f"Cannot write {output}, because {folder} is not a folder.")
        if not os.access(folder, os.W_OK):
            raise InputError(f"Cannot write {output}, because {folder} is read-only.")
        if not os.path.lexists(target):
            continue
        if any(os.path.samestat(target.stat(), source) for source in sources):
            raise InputError(f"{output} is an input and would be overwritten. Give another --out.")
        if not target.is_file():
            raise InputError(f"Cannot write {output}, because it is not a regular file.")


@contextlib.contextmanager
def replacing(outputs: Sequence[Path]) -> Iterator[list[Path]]:
    """Gives a draft path for each output. The drafts replace them once all have been written."""
    targets = list(map(_target, outputs))
    drafts = [target.with_name(f".warpmeans-{os.urandom(8).hex()}") for target in targets]
    try:
        with raising_on_signals():
            for target in targets:
                target.parent.mkdir(parents=True, exist_ok=True)
            yield drafts
            for draft, target in zip(drafts, targets, strict=True):
                if target.exists():
                    draft.chmod(target.stat().st_mode)
            # New labels beside an old model would be worse than either run's files.
            with deferring_signals():
                for draft, target in zip(drafts, targets, strict=True):
                    draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write to {outputs[0].parent}: {error.strerror}.") from error
    except ModelFileError as error:
        # The error's message names the draft, which the user has never seen.
        cause = error.strerror or f"the model {error.problem}"
        raise InputError(f"Cannot write to {outputs[0].parent}: {cause}.") from error
    finally:
        for draft in filter(os.path.exists, drafts):
            draft.unlink()


def write_pieces(path: Path, pieces: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(pieces)
        file.flush()
        os.fsync(file.fileno())
