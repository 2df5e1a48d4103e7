"""Each call of a public name that the docs show, also inline, binds to the real signature."""

import ast
import inspect
import re
import textwrap
from pathlib import Path

import pytest

import ntk_consistency as ntk

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^ *```(\w*)\n(.*?)```", re.DOTALL | re.MULTILINE)


def public_names():
    """Functions, classes and methods, by their dotted names."""
    found = {name: getattr(ntk, name) for name in [*ntk.__all__, "sklearn"]}
    for prefix, module in list(found.items()):
        if inspect.ismodule(module):
            found |= {f"{prefix}.{name}": getattr(module, name) for name in module.__all__}
    owners = {name: value for name, value in found.items() if inspect.isclass(value)}
    owners |= {"net": ntk.Network, "table": inspect.signature(ntk.sweep).return_annotation}
    for prefix, cls in owners.items():
        for name, method in inspect.getmembers(cls, inspect.isfunction):
            if not name.startswith("_") and method.__module__.startswith("ntk_consistency"):
                found[f"{prefix}.{name}"] = method.__get__(cls)
    return {name: value for name, value in found.items() if callable(value)}


PUBLIC = public_names()


def meanings(name, *, is_inline):
    """Prose leaves out the module, and so does code that has imported a class."""
    short = re.sub(r"^ntk(_consistency)?\.", "", name)
    if short in PUBLIC:
        return [PUBLIC[short]]
    may_be_short = short == name and (is_inline or name[0].isupper())
    return [value for full, value in PUBLIC.items() if may_be_short and full.endswith(f".{name}")]


def as_python(span):
    """In prose, `a=` names an option, `*` starts the keywords, and a last `...` leaves some out."""
    code = re.sub(r"=(?=[,)])", "=...", " ".join(span.split()))
    code = re.sub(r"(?<=[( ])\.\.\.\)", "**more)", code)
    head, star, tail = code.partition("*, ")
    return head + re.sub(r"(^|, )(\w+)(?=[,)])", r"\1\2=...", tail) if star else code


def lists_the_defaults(call, signature):
    names = [getattr(a, "id", None) for a in call.args] + [k.arg for k in call.keywords]
    return names == list(signature.parameters) and all(
        ast.unparse(k.value) == repr(signature.parameters[k.arg].default) for k in call.keywords
    )


def fault(call, function, span):
    signature = inspect.signature(function)
    given = [a for a in call.args if getattr(a, "value", None) is not ...]
    keywords = {k.arg: k.value for k in call.keywords if k.arg}
    is_whole = len(given) + len(keywords) == len(call.args) + len(call.keywords)
    is_whole &= not any(isinstance(a, ast.Starred) for a in given)
    is_whole &= bool(given) or not span  # `train(mesh=)` only points to an option
    try:
        (signature.bind if is_whole else signature.bind_partial)(*given, **keywords)
        if span and "*, " not in span and lists_the_defaults(call, signature):
            signature.bind(*given, *keywords)  # a signature without `*` can be followed in order
    except TypeError as error:
        return str(error)
    return None


def faults(text):
    blocks = [code for language, code in FENCED.findall(text) if language == "python"]
    pieces = [(textwrap.dedent(code), "") for code in blocks]
    pieces += [(as_python(span), span) for span in re.findall(r"`([^`]+)`", FENCED.sub("", text))]
    for code, span in pieces:
        try:
            tree = ast.parse(code)
        except SyntaxError:
            if not span or meanings(span.partition("(")[0] or "?", is_inline=True):
                yield f"{span or code}: not Python"
            continue
        for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
            name = ast.unparse(call.func)
            found = [fault(call, f, span) for f in meanings(name, is_inline=bool(span))]
            if found and all(found):
                yield f"{ast.unparse(call)}: {found[0]}"
            elif not found and re.fullmatch(r"ntk\.[\w.]+", name):
                yield f"{name}: not public"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_call_binds(page):
    assert list(faults(page.read_text(encoding="utf-8"))) == []


@pytest.mark.parametrize(
    "text",
    [
        "`train(net, x, y, 100)`",
        "`ntk.train(net, x)`",
        "`train(devices=)`",
        "`ntk.sets.Cube(3)`",
        "`net.with_weights(V, frozen=True)`",
        "`Finite(x, p, mass=None)`",
        "`ntk.sweep(claim, *, grid, seed=0)`",
        "`to_csv(file=None)`",
        "`train(net x)`",
        "```python\nntk.io.save(run)\n```",
    ],
)
def test_a_wrong_spelling_is_found(text):
    assert len(list(faults(text))) == 1
