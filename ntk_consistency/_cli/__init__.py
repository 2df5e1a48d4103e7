"""The `ntk-consistency` command: argument parsing and printing, with no logic.

Commands import the library inside their functions, so that `--help` does not load JAX.
"""

import typer

from .. import __version__
from ._bound import bound
from ._check import check
from ._consistency import consistency
from ._interpolation import interpolation
from ._mnist import certify, mnist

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
app.command()(bound)
app.command()(mnist)
app.command()(certify)
app.command()(consistency)
app.command()(interpolation)


def main() -> None:
    app(prog_name="ntk-consistency")
