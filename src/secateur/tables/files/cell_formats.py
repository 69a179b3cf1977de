"""Finds the units that a workbook's number formats show beside its numbers, as `0" min"` does."""

import re

from secateur.tables import words
from secateur.tables.files.package import Attributes, Package, local

_LONGEST = 255  # characters of a format, as in Excel
_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|e[-+]|.', re.IGNORECASE | re.DOTALL)
_DIGITS = ("0", "#", "?", "general")
_NO_TEXT = (*_DIGITS, ".", ",", "/", "%", "@", "e+", "e-")


def units_of_styles(package: Package) -> dict[int, tuple[str, ...]]:
    """Map the number of each cell style that shows units to those units."""
    codes: dict[str, tuple[str, ...]] = {}
    styles: list[str] = []
    listing = ""

    def start(tag: str, attributes: Attributes) -> None:
        nonlocal listing
        tag = local(tag)
        if tag in ("numFmts", "cellStyleXfs", "cellXfs", "dxfs"):
            listing = tag
        elif (listing, tag) == ("numFmts", "numFmt"):
            codes[attributes["numFmtId"]] = units_shown(attributes.get("formatCode", ""))
        elif (listing, tag) == ("cellXfs", "xf"):
            styles.append(attributes.get("numFmtId", "0"))

    if package.styles:
        package.parse(package.styles, start)
    return {number: codes[key] for number, key in enumerate(styles) if codes.get(key)}


def units_shown(code: str) -> tuple[str, ...]:
    """Return the units that a format shows for positive numbers: several if it has conditions."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code[:_LONGEST]):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token.lower())
    if any(token.startswith(("[<", "[>", "[=")) for token in sections[0]):
        sections = [each for each in sections if not _thousands(each)]  # as in 900, 1.5k and 2M
    else:
        sections = sections[:1]
    return tuple(dict.fromkeys(filter(None, map(_unit, sections))))


def _unit(section: list[str]) -> str:
    if not any(token in _DIGITS for token in section):
        return ""
    text = "".join(map(_text, section))
    unit = words.unit_of(f"({text})") or re.sub(r"[-+()\w\s.,]", "", text)
    scale = 1000 ** _thousands(section)
    return f"{unit} (stored {scale:,} times as large)" if unit and scale > 1 else unit


def _text(token: str) -> str:
    if token.startswith("[$"):  # a currency and its locale
        return token[2:-1].partition("-")[0]
    if token in _NO_TEXT or token[0] in "[_*":
        return ""
    return token[1:-1] if token[0] == '"' else token[-1]


def _thousands(section: list[str]) -> int:
    """Count the commas after the last digit, each of which divides what is shown by 1000."""
    last = max((at for at, token in enumerate(section) if token in _DIGITS), default=len(section))
    return section[last:].count(",")
