"""Writes names so that a spreadsheet keeps them, and recognises them when they come back."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import cached_property

from secateur.common.wording import Label, printable
from secateur.results.figures import written

_MONTHS = """
    january february march april may june july august september october november december
    januar februar märz mrz mai juni juli oktober dezember janvier février mars avril juin juillet
    août décembre enero febrero marzo abril mayo junio julio agosto septiembre octubre diciembre
    gennaio maggio giugno luglio settembre ottobre maart mrt mei fevereiro outubro maj
""".split()  # noqa: SIM905 (a list would take a line for each)
_DATE_WORDS = {month[:length] for month in _MONTHS for length in range(3, len(month) + 1)}
_NUMBER_WORDS = {"e", "a", "p", "am", "pm", "t", "z"}  # as in 1e5, 2 pm and ISO dates
_TRUTHS = {"true", "false", "wahr", "falsch", "vrai", "faux", "verdadero", "falso", "vero", "waar"}
_SIGNS = "=+-@#'"
_NUMBER = re.compile(r"[0-9]+(?:[.,][0-9]{1,2}|(?:[.,][0-9]+)?e[-+][0-9]{2})?")
_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\ufeff\ud800-\udfff]")


def as_text(name: Label) -> str:
    """Prefix an apostrophe if a spreadsheet would take the name for a formula, number or date.

    A short whole number needs none, as it comes back the same.
    """
    text = _spelt_out(str(name))
    if re.fullmatch(r"0|[1-9][0-9]{0,10}", text):
        return text
    plain = unicodedata.normalize("NFKC", text).casefold()
    words = set(re.findall(r"[^\W\d_]+", plain))
    known = words - _DATE_WORDS <= (set() if plain[:1].isalpha() else _NUMBER_WORDS)
    is_value = plain.strip() in _TRUTHS or (known and any(map(str.isdigit, plain)))
    return "'" * (is_value or plain.startswith(tuple(_SIGNS)) or plain[:1].isspace()) + text


class Names:
    """Finds items by name: as it is written if that fits any, and otherwise loosely."""

    def __init__(self, labels: Sequence[Label], write: Callable[[Label], str] = str) -> None:
        self.labels, self._write = labels, write

    def find(self, text: str) -> list[int]:
        """Return every item that a name may stand for."""
        return self._exact.get(text) or self._loose.get(_loosely(text), [])

    def may_be(self, text: str, item: int) -> bool:
        """Whether a text may name an item, even if a wrong encoding has garbled its letters."""
        if text == self._write(self.labels[item]):
            return True
        own = str(self.labels[item])
        if found := self.find(text):
            return any(_loosely(str(self.labels[each])) == _loosely(own) for each in found)
        return _skeleton(text) == _skeleton(own) or _bare(text) == _bare(own)

    @cached_property
    def _exact(self) -> dict[str, list[int]]:
        return self._indexed(self._write)

    @cached_property
    def _loose(self) -> dict[str, list[int]]:
        return self._indexed(lambda label: _loosely(str(label)))

    def _indexed(self, key: Callable[[Label], str]) -> dict[str, list[int]]:
        items = defaultdict(list)
        for item, label in enumerate(self.labels):
            items[key(label)].append(item)
        return dict(items)


def _spelt_out(text: str) -> str:
    """Escape control characters, except the tabs and line breaks that a cell can hold."""
    return _CONTROLS.sub(lambda found: printable(found[0]), text)


def _loosely(text: str) -> str:
    """Normalise letter case, spare spaces, a leading apostrophe and the spelling of a number."""
    text = " ".join(unicodedata.normalize("NFKC", _spelt_out(text)).casefold().split())
    text = text.replace("\u2019", "'").lstrip("' ")
    is_number = len(text) < 40 and _NUMBER.fullmatch(text)
    return written(Decimal(text.replace(",", "."))) if is_number else text


def _skeleton(text: str) -> str:
    return _loosely(re.sub(r"[^\0->@-~]+", "?", text))


def _bare(text: str) -> str:
    letters = unicodedata.normalize("NFD", _loosely(text))
    return _skeleton("".join(each for each in letters if not unicodedata.combining(each)))
