"""A progress bar on standard error, for those who ask for one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from rich import progress
lazy from rich.console import Console


@contextmanager
def progress_bar(task: str, steps: int | None, shown: bool) -> Iterator[Callable[..., None]]:
    """Yield a function to call after each step, or with a number of steps. The bar goes away at the end."""
    if not shown:
        yield lambda done=1: None
        return

    parts = progress.TextColumn("{task.description}", markup=False), progress.BarColumn(), progress.TimeElapsedColumn()
    with progress.Progress(*parts, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        job = bar.add_task(task, total=steps)
        yield lambda done=1: bar.advance(job, done)
