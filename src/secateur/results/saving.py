"""Saves a solution or a plot, but never over a file that secateur did not write."""

import contextlib
import csv
import io
import os
import re
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from secateur.common.errors import InputError
from secateur.common.files import rehearse, write_whole

MAKER = "secateur"
"""The name that a plot's metadata give for the program that made it."""

_START = 1 << 20  # bytes that are looked at
_HEADERS = (  # of format version 1; a later table replaces only these or one with its own header
    "position,job,machine,start,end,duration,job_index,machine_index",
    "position,city,leg,total,city_index",
    "facility,location,cost,total,facility_index,location_index",
    "item,profit,weight,total_profit,total_weight,item_index",
    "row,column",
    "item,value,item_index",
    "position,item,item_index",
)
_STARTS = {
    "csv": rf"\xef\xbb\xbf({'|'.join(_HEADERS)})\r\n",
    "json": r'\{(\n  )?"status": "\w+",\s+"stop_reason": "\w+",\s+"objective": ',
    "tour": r"NAME : .*\nCOMMENT : Length = .*\nTYPE : TOUR\nDIMENSION : \d+\nTOUR_SECTION\n",
    "png": rf"(?s)\x89PNG.{{,100}}tEXtSoftware\x00{MAKER}",
    "svg": rf"(?s)<\?xml.{{,2000}}<cc:Agent>\s*<dc:title>{MAKER}</dc:title>",
}


def checked_path(path: Any) -> Path:
    """Convert the argument `path` to a `Path`, or refuse it."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"path must be the name of a file, not {path!r}")
    return Path(path)


def check_writable(path: Path, header: Sequence[str] = ()) -> None:
    """Refuse now what `save` would refuse later, as far as that can be known."""
    with _refusing(path, header):
        rehearse(path)


def save(path: Path, content: bytes, header: Sequence[str] = ()) -> None:
    """Write a file. An older one is replaced only if it is ours, and only by a whole new one."""
    with _refusing(path, header):
        write_whole(path, [content])


@contextlib.contextmanager
def _refusing(path: Path, header: Sequence[str]) -> Iterator[None]:
    try:
        if obstacle := _obstacle(Path(os.path.realpath(path)), header):
            raise InputError(f"{path}: cannot be written: {obstacle}")
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error


def _obstacle(target: Path, header: Sequence[str]) -> str | None:
    if not target.parent.is_dir():
        return f"there is no folder {target.parent}"
    try:
        found = target.stat()
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(found.st_mode):
        return "it is a folder" if stat.S_ISDIR(found.st_mode) else "it is not a regular file"
    if not os.access(target, os.W_OK):
        return "it is read-only"
    if found.st_size and not _is_ours(target, header):
        return "it would overwrite a file that is not secateur's; choose another name, or delete it"
    return None


def _is_ours(path: Path, header: Sequence[str] = ()) -> bool:
    """Whether a file begins exactly as one of ours does, or as a table with this header would."""
    with path.open("rb") as file:
        start = file.read(_START).decode("latin-1")
    csv.writer(line := io.StringIO()).writerow(header)
    if header and start.startswith(f"\ufeff{line.getvalue()}".encode().decode("latin-1")):
        return True
    return _is_sln(start) or any(re.match(pattern, start) for pattern in _STARTS.values())


def _is_sln(text: str) -> bool:
    """Whether a whole `.sln` file is laid out as ours are. The format has no room for a name."""
    found = re.fullmatch(r"([0-9]+) [-+.e0-9]+\n([0-9][0-9 ]*)\n", text)
    if found is None:
        return False
    locations = found[2].split(" ")
    expected = {str(number + 1) for number in range(len(locations))}
    return found[1] == str(len(locations)) and set(locations) == expected
