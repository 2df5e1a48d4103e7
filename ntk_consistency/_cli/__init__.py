"""The `ntk-consistency` command: arguments, printing, and loading a user's file.

Commands import the library inside their functions, so that `--help` does not load JAX.
"""

import gc
import os
import sys
import traceback
import warnings

import typer
from rich.console import Console

from .. import __version__
from ._bound import bound
from ._check import check
from ._consistency import consistency
from ._falsify import falsify
from ._interpolation import interpolation
from ._mnist import certify, mnist
from ._status import Status, print_error
from ._streams import harden
from ._sweep import sweep

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _top_level(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Print the version."
    ),
) -> None:
    """Check the theory of "Early-stopped neural networks are consistent" numerically."""


app.command()(check)
app.command()(sweep)
app.command()(falsify)
app.command()(bound)
app.command()(mnist)
app.command()(certify)
app.command()(consistency)
app.command()(interpolation)


def main() -> None:
    output = harden("stdout")
    harden("stderr")
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    gc.set_threshold(50_000)  # traces make many objects, and few cycles
    status = _run()
    if status == Status.interrupted:
        _leave_at_once()
    if output is not None:
        sys.stdout.flush()
        if isinstance(output.error, BrokenPipeError):
            status = status or Status.pipe_closed
        elif output.error is not None:
            print_error(f"Cannot write the output: {output.error}.")
            status = Status.error
    sys.exit(status)


def _run() -> int | str | None:
    try:
        app(prog_name="ntk-consistency")
    except SystemExit as stop:
        return stop.code
    except KeyboardInterrupt:
        return Status.interrupted
    except Exception:  # Python's own status, 1, would read as a verdict
        traceback.print_exc()
        return Status.error


def _leave_at_once() -> None:
    """An ordinary exit would wait for the threads that are still inside XLA."""
    Console(stderr=True).show_cursor()  # which their progress bar may have hidden
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    os._exit(Status.interrupted)
