"""Putting a saved model's arrays back into the user's class, which supplies the code."""

from collections.abc import Mapping
from typing import Any

import equinox as eqx
import jax
from jax.tree_util import DictKey, SequenceKey, keystr

from ._decode import decode
from ._encode import Encoder, is_model


class MismatchError(ValueError):
    """The file is sound, but `like` does not fit it."""


class Restorer:
    """Called on each model in a file, it restores those of the class of `like`."""

    def __init__(self, like: Any) -> None:
        if not is_model(like):
            raise MismatchError(
                f"like must be a model built as the saved one was, but is a {type(like).__name__}."
            )
        self.like, self.names_seen = like, set()

    def __call__(self, name: str, stand_in: Any) -> Any:
        self.names_seen.add(name)
        if name != type(self.like).__name__:
            return stand_in
        saved = _parts(stand_in)
        if unmatched := sorted(saved.keys() ^ _parts(_as_saved(self.like)).keys()):
            raise MismatchError(
                f"like is built differently from the saved model: only one of them has "
                f"{unmatched[0]}. Build it with the same layers, or leave out like to see them."
            )
        model = jax.tree.map_with_path(
            lambda path, leaf: _follow(stand_in, path) if eqx.is_array_like(leaf) else leaf,
            self.like,
        )
        for path, given in _parts(_as_saved(model)).items():
            if not _may_be_same(saved[path], given):
                raise MismatchError(
                    f"The model was saved with {path} = {saved[path]!r}, but like has {given!r}, "
                    "so it would compute something else. Build like as the saved model was built. "
                    "If a function was only renamed, set its __name__ to the saved one."
                )
        return model

    def finish(self) -> None:
        """Once the whole file is read."""
        name = type(self.like).__name__
        if name not in self.names_seen:
            held = ", ".join(sorted(self.names_seen)) or "none"
            raise MismatchError(
                f"like is a {name}, but the file's models are of other classes ({held}). Pass one "
                "of those, or leave out like."
            )


def _as_saved(model: Any) -> Any:
    encoder = Encoder()
    return decode(encoder.encode(model), encoder.arrays.__getitem__)


def _may_be_same(saved: Any, given: Any) -> bool:
    if eqx.is_array(saved) or eqx.is_array(given):
        return True
    # Version 0.1 wrote a partial function without its arguments.
    return repr(saved) == repr(given) or (saved == "partial" and str(given).startswith("partial("))


def _parts(stand_in: Any) -> dict[str, Any]:
    return {keystr(path): leaf for path, leaf in jax.tree.leaves_with_path(stand_in)}


def _follow(node: Any, path: tuple[Any, ...]) -> Any:
    for key in path:
        if isinstance(key, DictKey | SequenceKey):
            node = node[key.key if isinstance(key, DictKey) else key.idx]
        else:
            name = keystr((key,), simple=True)
            node = node[name] if isinstance(node, Mapping) else getattr(node, name)
    return node
