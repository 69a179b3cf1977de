"""Telling the solutions and plots that secateur has written from every other file."""

import re
from collections.abc import Sequence
from pathlib import Path

MAKER = "secateur"
"""What a plot names as the program that made it."""

_START = 1 << 20  # bytes that are looked at
_STARTS = {
    "csv": r"\xef\xbb\xbf(\w+,){,50}(\w+),(\w+,){,50}\2_index\r\n",
    "json": r'\{(\n  )?"status": "\w+",\s+"stop_reason": "\w+",\s+"objective": ',
    "tour": r"NAME : .*\nCOMMENT : Length = .*\nTYPE : TOUR\nDIMENSION : \d+\nTOUR_SECTION\n",
    "png": rf"(?s)\x89PNG.{{,100}}tEXtSoftware\x00{MAKER}",
    "svg": rf"(?s)<\?xml.{{,2000}}<cc:Agent>\s*<dc:title>{MAKER}</dc:title>",
}


def is_ours(path: Path, header: Sequence[str] = ()) -> bool:
    """Whether a file begins exactly as one of ours does, or as a table with this header would."""
    with path.open("rb") as file:
        start = file.read(_START).decode("latin-1")
    first_line = f"\ufeff{','.join(header)}\r\n".encode().decode("latin-1")
    if header and start.startswith(first_line):
        return True
    return _is_sln(start) or any(re.match(pattern, start) for pattern in _STARTS.values())


def _is_sln(text: str) -> bool:
    """The format has no room for a name, so the whole file must be laid out as ours are."""
    found = re.fullmatch(r"([0-9]+) [-+.e0-9]+\n([0-9][0-9 ]*)\n", text)
    if found is None:
        return False
    locations = found[2].split(" ")
    expected = {str(number + 1) for number in range(len(locations))}
    return found[1] == str(len(locations)) and set(locations) == expected
