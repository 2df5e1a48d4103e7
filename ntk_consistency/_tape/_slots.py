"""Which samplers can be taped without changing the law, and which part of z each one gets.

Samplers that read one key in one way share its Gaussians, entry by entry, as they shared its bits.
Any other overlap leaves all who take part in it to the key.
"""

import dataclasses
import math
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from .._interpreter import Path
from ._keys import Keys, KeyTree, Site
from ._samplers import RANDINT, Sampler, widest_even_span


class Slot(NamedTuple):
    """Where a sampler's Gaussians start in z, by trip of each enclosing loop and by key."""

    sampler: Sampler
    starts: tuple[np.ndarray | None, ...]  # None for a key whose bits the sampler does not need
    block: tuple[int, ...]  # the shape of one key's Gaussians


class Layout(NamedTuple):
    slots: dict[Path, Slot]
    size: int
    needs_key: bool


@dataclasses.dataclass(eq=False)
class _Use:
    """The keys that a site reads."""

    site: Site
    nodes: list[np.ndarray]  # for each of its keys, with −1 on trips where that is not known
    reading: Hashable
    keys_needed: int
    is_left: bool

    @property
    def read(self) -> np.ndarray:
        flat = np.concatenate([nodes.ravel() for nodes in self.nodes])
        return flat[flat >= 0]

    @property
    def has_repeats(self) -> bool:
        return len(np.unique(self.read)) < len(self.read)


def lay_out(tree: KeyTree) -> Layout:
    every_use = {path: _use_of(site, path) for path, site in tree.sites.items()}
    uses = {path: use for path, use in every_use.items() if use.read.size}
    _leave_overlaps(tree, list(uses.values()))
    taped = {path: use for path, use in uses.items() if not use.is_left}
    slots, size = _allocate(taped, len(tree.parents))
    return Layout(slots, size, needs_key=len(taped) < len(uses) or any(tree.lost.values()))


def _use_of(site: Site, path: Path) -> _Use:
    sampler, trips = site.sampler, sorted(site.visits)
    lengths = tuple(last + 1 for last in trips[-1])
    columns = list(zip(*(site.visits[trip] for trip in trips), strict=True))
    nodes = []
    for key, column in zip(sampler.keys, columns, strict=False):
        unknown = np.full(key.aval.shape, -1)
        stacked = np.stack(
            [value.nodes if isinstance(value, Keys) else unknown for value in column]
        )
        nodes.append(stacked.reshape(lengths + key.aval.shape))
    is_left = any((table < 0).any() for table in nodes)
    use = _Use(site, nodes, sampler.reading, len(nodes), is_left)
    if sampler.reading == RANDINT:
        # Remainders of one word by two spans are not coupled as two quantiles of one Gaussian are.
        dtype, spans = site.output.dtype, _known_entries(columns[-1])
        if spans is not None and len(spans) == 1:
            use.reading = (RANDINT, dtype, *spans)
        else:
            use.reading, use.is_left = path, is_left or use.has_repeats
        if spans is not None and all(0 < span <= widest_even_span(dtype) for span in spans):
            use.keys_needed = 1
    return use


def _known_entries(column: Iterable[object]) -> set[int] | None:
    entries = set()
    for value in column:
        if not isinstance(value, np.ndarray):
            return None
        entries.update(value.ravel().tolist())
    return entries


def _below(parents: list[int], roots: Iterable[int], depth: int) -> np.ndarray:
    """Which nodes lie at least `depth` splits below one of the roots."""
    distances = [-1] * len(parents)
    for root in roots:
        distances[root] = 0
    for node in range(1, len(parents)):
        if distances[parents[node]] >= 0:
            distances[node] = distances[parents[node]] + 1
    return np.array(distances) >= depth


def _leave_overlaps(tree: KeyTree, uses: list[_Use]) -> None:
    readers = [use for use in uses if use.site.sampler.depth is None]
    rejecters = [use for use in uses if use.site.sampler.depth is not None]
    lost = [node for nodes in tree.lost.values() for node in nodes]

    # The keys whose own bits must come from the generator.
    kept = _below(tree.parents, tree.lost[0], 0) | _below(tree.parents, tree.lost[1], 1)
    kept[[tree.parents[node] for node in tree.exposed if node]] = True
    codes, last_code = {}, np.full(len(tree.parents), -1)
    for use in readers:
        code, nodes = codes.setdefault(use.reading, len(codes)), use.read
        kept[nodes] |= (last_code[nodes] >= 0) & (last_code[nodes] != code)
        last_code[nodes] = code

    below_lost = _below(tree.parents, lost, 0)
    for use in rejecters:
        nodes = use.read
        subtree, within = (_below(tree.parents, nodes, depth) for depth in (0, 1))
        reached = _below(tree.parents, nodes, use.site.sampler.depth or 0)
        kept |= reached
        meets_itself = use.has_repeats or within[nodes].any()
        meets_lost = subtree[lost].any() or below_lost[nodes].any()
        use.is_left |= bool(meets_itself or meets_lost or (last_code[reached] >= 0).any())
        for other in rejecters:
            if other is not use and subtree[other.read].any():
                use.is_left = other.is_left = True

    # A sampler is left as a whole, and takes with it all that share any of its keys.
    while leaving := [use for use in readers if use.is_left or kept[use.read].any()]:
        for use in leaving:
            use.is_left, kept[use.read] = True, True
            readers.remove(use)


def _block(use: _Use) -> tuple[int, ...]:
    sampler = use.site.sampler
    entries = use.site.output.shape[sampler.keys[0].aval.ndim :]
    return entries if sampler.width == 1 else (*entries, sampler.width)


def _allocate(uses: dict[Path, _Use], node_count: int) -> tuple[dict[Path, Slot], int]:
    """Each key gets as many Gaussians as its longest reader takes, in the order of first use."""

    def streams(use: _Use) -> list[np.ndarray]:
        # A rejection sampler does not read its key's own bits, so it must not share them.
        shift = 0 if use.site.sampler.depth is None else node_count
        return [nodes + shift for nodes in use.nodes[: use.keys_needed]]

    lengths, starts = np.zeros(2 * node_count, int), np.full(2 * node_count, -1)
    for use in uses.values():
        for stream in streams(use):
            lengths[stream] = np.maximum(lengths[stream], math.prod(_block(use)))
    slots, size = {}, 0
    for path, use in uses.items():
        tables: list[np.ndarray | None] = [None] * len(use.nodes)
        for number, stream in enumerate(streams(use)):
            new = [node for node in dict.fromkeys(stream.ravel().tolist()) if starts[node] < 0]
            starts[new] = size + np.cumsum(lengths[new]) - lengths[new]
            size += int(lengths[new].sum())
            tables[number] = np.asarray(starts[stream])
        slots[path] = Slot(use.site.sampler, tuple(tables), _block(use))
    return slots, size
