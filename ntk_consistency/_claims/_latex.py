"""Text and numbers for pdflatex, in commands that need no package."""

import re
import unicodedata

from pylatexenc.latexencode import UnicodeToLatexEncoder

# For most other characters, pylatexenc gives a command of some package.
_NEEDS_NO_PACKAGE = re.compile("(?![«»ÐÞðþĄąĐđĘęĮįŉŊŋŲų])[ -~¡-žΑ-ωϕϵ⁰-⁹₀-₉‖ℓ…–—−√∞≈≠≤≥∈→∑∏∫∂∇∀∃]")
_GUARDED = {
    **{sign: f"{{{sign}}}" for sign in "[*-`'"},  # or they extend a command, or form a ligature
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
}


def latex_text(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", text)))


def latex_number(text: str) -> str:
    """From a number as Python prints it."""
    digits, _, power = text.replace("inf", r"\infty").partition("e")
    if not power:
        return f"${digits}$"
    factor = "" if digits == "1" else rf"{digits} \times "
    return f"${factor}10^{{{int(power)}}}$"


def _code(sign: str) -> str:
    return f"{{[}}U+{ord(sign):04X}]"


_encode = UnicodeToLatexEncoder(
    replacement_latex_protection="braces-after-macro",
    unknown_char_policy=_code,
    unknown_char_warning=False,
).unicode_to_latex


def _character(sign: str) -> str:
    return _GUARDED.get(sign) or (_encode if _NEEDS_NO_PACKAGE.match(sign) else _code)(sign)
