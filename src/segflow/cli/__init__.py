"""The ``segflow`` command. Each subcommand imports its job only when it runs, so that ``--help`` is instant."""

import io
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from segflow import __version__
from segflow.cli import compare, coupons, demo, personas
from segflow.errors import SegflowError, printable

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command()(demo.demo)
app.command()(compare.compare)
app.command()(personas.personas)
app.command()(coupons.coupons)


@app.callback(invoke_without_command=True)
def _top(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False
) -> None:
    """Compare customer segments, find personas and choose coupons."""
    if version or context.invoked_subcommand is None:
        print(f"segflow {__version__}" if version else context.get_help())
        raise typer.Exit


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command. Bad input ends in one line on standard error, and status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        status = app(arguments, prog_name="segflow", standalone_mode=False) or 0
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except Exception as error:
        usage = getattr(error, "format_message", None)  # Typer does not export the base class of its usage errors
        if usage is None and not isinstance(error, SegflowError):
            raise
        print(f"segflow: {printable(f'{usage()} See --help.' if usage else error)}", file=sys.stderr)
        return 2
    return status
