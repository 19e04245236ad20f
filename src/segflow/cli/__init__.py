"""The ``segflow`` command. Each subcommand imports its job only when it runs, so that ``--help`` is instant."""

import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer

from segflow import __version__
from segflow.cli import compare, coupons, demo, effect, personas, transport
from segflow.errors import SegflowError, printable

# Exit statuses. The last two are the shell's convention: 128 plus the number of the signal.
_SUCCESS = 0
_OUTPUT_CLOSED = 1
_BAD_INPUT = 2
_INTERRUPTED = 130
_TERMINATED = 143

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command()(demo.demo)
app.command()(compare.compare)
app.command()(personas.personas)
app.command()(coupons.coupons)
app.command()(effect.effect)
app.command()(transport.transport)


@app.callback(invoke_without_command=True)
def _before_subcommand(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False
) -> None:
    """Compare customer segments, find personas, choose coupons, measure effects and solve transport problems."""
    if version:
        print(f"segflow {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())
        raise typer.Exit


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status. Bad input ends in one line on standard error, and status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # the data may hold characters that the terminal's encoding lacks
    try:
        with _ending_cleanly_on_sigterm():
            status = app(arguments, prog_name="segflow", standalone_mode=False)
        sys.stdout.flush()  # a closed pipe must show here, and not when Python exits
    except BrokenPipeError:
        _discard_output()
        return _OUTPUT_CLOSED
    except KeyboardInterrupt, typer.Abort:
        return _INTERRUPTED
    except Exception as error:
        message = _message_for_user(error)
        if message is None:
            raise
        print(f"segflow: {printable(message)}", file=sys.stderr)
        return _BAD_INPUT
    return status or _SUCCESS


@contextmanager
def _ending_cleanly_on_sigterm() -> Iterator[None]:
    """Turn SIGTERM into an exit that unwinds, so that no half-written file is left. Only the main thread can."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _discard_output() -> None:
    """Send standard output nowhere, because Python flushes it on exit and would fail on the closed pipe again."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, sys.stdout.fileno())


def _message_for_user(error: Exception) -> str | None:
    """Word an error that the user can put right. Return None for any other, which is a bug and needs its traceback."""
    # Typer does not export the base class of its usage errors, so they are recognized by this method.
    if hasattr(error, "format_message"):
        return f"{error.format_message()} See --help."
    if isinstance(error, SegflowError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Use fewer columns or rows, or a folder of Parquet files, which Dask reads."
    return None
