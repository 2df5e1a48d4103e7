"""What a person watching sees: a card in a notebook, and a progress bar."""

import contextlib
import html
from collections.abc import Callable, Iterator, Sequence

from ._verdict import Verdict

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = {
    Verdict.holds: "#0072b2",
    Verdict.refuted: "#d55e00",
    Verdict.inconclusive: "#f0e442",
    Verdict.hypothesis_unmet: "#999999",
}


def card(heading: str, statement: str, details: Sequence[str], *, colour: str) -> str:
    """HTML that takes its text colour from the notebook's theme."""
    items = "".join(f"<li>{html.escape(line)}</li>" for line in details)
    # The two classes stop MathJax from reading a statement's dollar signs.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" '
        f'style="border-left:5px solid {colour};padding:.2em .8em;margin:.4em 0">'
        f"<strong>{html.escape(heading)}</strong>"
        f'<div style="white-space:pre-wrap;opacity:.8;margin:.3em 0">{html.escape(statement)}</div>'
        f'<ul style="margin:0">{items}</ul></div>'
    )


@contextlib.contextmanager
def progress_bar(label: str, total: int, *, show: bool) -> Iterator[Callable[[], None]]:
    """Yield a function that moves a bar on standard error by one."""
    if not show:
        yield lambda: None
        return

    from rich import console, progress

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=console.Console(stderr=True, force_jupyter=False),  # or it asks for ipywidgets
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(label, total=total)
        yield lambda: bar.advance(task)
        bar.update(task, total=bar.tasks[task].completed)  # work that ends early is still done
