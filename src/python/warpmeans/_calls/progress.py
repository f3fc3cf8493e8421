"""What `verbose` shows."""

import contextlib
from collections.abc import Iterator

from .. import _core
from .call import Listener


def progress_bar(verbose: bool) -> contextlib.AbstractContextManager[Listener | None]:
    """A listener that draws one bar per stage on standard error, or None."""
    return _bars() if verbose else contextlib.nullcontext()


@contextlib.contextmanager
def _bars() -> Iterator[Listener]:
    from rich import console, progress

    bars = progress.Progress(
        "{task.description}",
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        "{task.fields[detail]}",
        console=console.Console(stderr=True),
        redirect_stdout=False,
        redirect_stderr=False,
    )
    tasks: dict[_core.Stage, progress.TaskID] = {}

    def finish_tasks() -> None:
        for task in tasks.values():
            bars.update(task, completed=1, total=1, detail="")

    def listen(stage: _core.Stage, done: int, total: int, iteration: int) -> None:
        if stage not in tasks:
            finish_tasks()
            tasks[stage] = bars.add_task(stage.name, total=None, detail="")
        detail = f"iteration {iteration}" if iteration else ""
        bars.update(tasks[stage], completed=done, total=total or None, detail=detail)

    with bars:
        yield listen
        finish_tasks()


def print_outcome(fit: "_core.Fit", tol: float) -> None:
    """How a fit ended, in the phrases that scikit-learn's log has."""
    iterations = fit["iterations"]
    converged = f"Converged at iteration {iterations}"
    ending = {
        _core.StopReason.converged: f"{converged}: strict convergence.",
        _core.StopReason.tolerance: f"{converged}: every center shift is within tolerance {tol}.",
        _core.StopReason.max_iter: f"Stopped at max_iter={iterations} before convergence.",
    }
    print("Initialization complete")
    print(f"Iteration {iterations}, inertia {fit['inertia']}.")
    print(ending[fit["stop_reason"]])
