"""Reading `--set FIELD=VALUE` and `--over FIELD=VALUES` by the types of a claim's fields."""

import ast
import csv
import dataclasses
import difflib
import enum
import math
import types
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Any, Literal, get_args, get_origin

from .._claims import Range, field_types

_EXAMPLES = {"--set": "--set n=100", "--over": "--over n=100,400 or --over delta=1e-3:0.1:log"}
_MOST_DIGITS = 308  # so that the number is also a float


def assignments(option: str, texts: Sequence[str] | None) -> dict[str, str]:
    found = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not (equals and name.strip()):
            raise ValueError(
                f"{option} needs FIELD=VALUE, but got {text!r}. Write {_EXAMPLES[option]}."
            )
        if name.strip() in found:
            raise ValueError(
                f"{option} names {name} twice. Give it once; --over takes a list, as in n=100,400."
            )
        found[name.strip()] = value
    return found


def fields_of(cls: type) -> dict[str, dataclasses.Field]:
    return {field.name: field for field in dataclasses.fields(cls) if field.init}


def require_fields(names: Iterable[str], classes: Sequence[type]) -> None:
    """Each name must be a field of at least one of the classes."""
    known = list(dict.fromkeys(name for cls in classes for name in fields_of(cls)))
    for name in names:
        if name not in known:
            by_lower_case = {field.lower(): field for field in known}
            close = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
            guess = f" Did you mean {by_lower_case[close[0]]!r}?" if close else ""
            is_one = len(set(classes)) == 1
            owner = f"{classes[0].__name__} has no" if is_one else "None of these claims has a"
            raise ValueError(
                f"{owner} field {name!r}.{guess} The fields are: {', '.join(known) or 'none'}."
            )


def _truth(text: str) -> bool:
    return {"true": True, "false": False}[text.strip().lower()]


def _whole(text: str) -> int:
    number = Decimal(text)  # exact, also for 1e46
    if number.adjusted() >= _MOST_DIGITS or number != number.to_integral_value():
        raise ValueError
    return int(number)


def _real(text: str) -> float:
    if math.isnan(number := float(text)):
        raise ValueError
    return number


def _none(text: str) -> None:
    return {"none": None}[text.strip().lower()]


def _tuple(text: str) -> tuple[Any, ...]:
    value = ast.literal_eval(text.strip())
    return tuple(value) if isinstance(value, tuple | list) else (value,)


Reader = tuple[Callable[[str], Any], str]  # how to read a value, and what to ask for

_READERS: dict[Any, Reader] = {  # in the order tried
    types.NoneType: (_none, "none"),
    bool: (_truth, "true or false"),
    int: (_whole, "a whole number, such as 100 or 1e6"),
    float: (_real, "a number, such as 0.05 or 1e-9"),
    **dict.fromkeys([tuple, list, Sequence], (_tuple, 'a list, such as "(2, 3)"')),
    str: (str, "text"),
}


def _readers(field: dataclasses.Field, current: Any) -> list[Reader]:
    kinds = field_types(field)
    origins = [get_origin(kind) or kind for kind in kinds]
    if isinstance(current, enum.Enum) or any(o not in [*_READERS, Literal] for o in origins):
        origins.append(type(current))  # which says more than Any, say
    named = {str(v): v for kind in kinds if get_origin(kind) is Literal for v in get_args(kind)}
    named |= {
        n: v for o in origins if isinstance(o, enum.EnumType) for n, v in o.__members__.items()
    }
    choices = [(named.__getitem__, " or ".join(named))] if named else []
    return choices + [reader for kind, reader in _READERS.items() if kind in origins]


def read_value(field: dataclasses.Field, current: Any, text: str) -> Any:
    readers = _readers(field, current)
    for read, _ in readers:
        try:
            return read(text)
        except (ValueError, KeyError, ArithmeticError, SyntaxError, TypeError):
            continue
    wanted = dict.fromkeys(what for read, what in readers if read is not _none)
    if not wanted:
        raise ValueError(
            f"{field.name} is not a number, a truth value or text, so it cannot be given on the "
            "command line. Build the claim in a Python file, and list it in CLAIMS."
        )
    raise ValueError(f"{field.name} must be {' or '.join(wanted)}, but got {text!r}.")


def read_values(field: dataclasses.Field, current: Any, text: str) -> Range | list[Any]:
    """`a,b,c`, `low:high` or `low:high:log`. Text with a comma goes in double quotes."""
    if not text.strip():
        raise ValueError(f"--over {field.name}= is empty. Write {_EXAMPLES['--over']}.")
    is_number = any(read in (_whole, _real) for read, _ in _readers(field, current))
    if not (is_number and ":" in text):
        items = next(csv.reader([text], skipinitialspace=True))
        return [read_value(field, current, item) for item in items]
    low, high, *scale = text.split(":")
    if scale not in ([], ["log"]) or "," in text:
        raise ValueError(
            f"Cannot read the range {text!r} of {field.name}. Write LOW:HIGH or LOW:HIGH:log, "
            "or list the values with commas."
        )
    ends = [read_value(field, current, end) for end in (low, high)]
    try:
        return Range(*ends, log=bool(scale))
    except ValueError as error:
        advice = str(error).replace("log=True", ":log")
        raise ValueError(f"--over {field.name}={text}: {advice}") from None
