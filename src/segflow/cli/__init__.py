"""The ``segflow`` command. Each subcommand imports its job only when it runs, so that ``--help`` is instant."""

import io
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from segflow import __version__
from segflow.cli import compare, coupons, demo, personas, transport
from segflow.errors import SegflowError, printable

# Exit statuses. The last is the shell's convention: 128 plus the number of SIGINT.
_SUCCESS = 0
_OUTPUT_CLOSED = 1
_BAD_INPUT = 2
_INTERRUPTED = 130

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command()(demo.demo)
app.command()(compare.compare)
app.command()(personas.personas)
app.command()(coupons.coupons)
app.command()(transport.transport)


@app.callback(invoke_without_command=True)
def _before_subcommand(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False
) -> None:
    """Compare customer segments, find personas, choose coupons and solve transport problems."""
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
