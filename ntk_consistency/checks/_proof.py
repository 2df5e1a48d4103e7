"""What the paper's proofs share."""

from typing import ClassVar

from .._claims import Claim


class Proof(Claim):
    """The steps of one proof, as printed. One that has false steps also has the field `repaired`.

    Class variables:
        lemma: The statement that it proves. The class's name starts with that one's.
        false_steps: The names of those that the errata list. `verify` never consults them.
        untestable: The steps that no number can test, each in a few words.
    """

    lemma: ClassVar[type[Claim]]
    false_steps: ClassVar[tuple[str, ...]] = ()
    untestable: ClassVar[tuple[str, ...]] = ()
    default_draws: ClassVar[int] = 256
    max_draws: ClassVar[int] = 20_000
