"""What a study calls its instances, and which rows of a user's table stand for them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from secateur.common.errors import InputError
from secateur.tables.words import folded


def instance_names(texts: list[str]) -> list[str]:
    """Shorten the names of files to their stems, where those tell them apart."""
    stems = Counter(map(stem, texts))
    return distinct("instance", [stem(text) if stems[stem(text)] == 1 else text for text in texts])


def stem(text: str) -> str:
    """Drop a file's folders and suffix, but not the `:CHOICE` of an instance in it."""
    return re.sub(r"(?<=.)\.[A-Za-z]\w{0,4}(?=$|:)", "", _path(text).name, count=1) or text


def distinct(noun: str, names: list[str]) -> list[str]:
    for name in (name for name, count in Counter(names).items() if count > 1):
        raise InputError(f"the {noun} {name} is given twice; in Python, a mapping can name each")
    return names


class Index:
    """The rows of a table, by the names in one of its columns."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._rows: dict[str, list[int]] = {}
        for row, name in enumerate(names):
            self._rows.setdefault(_loosely(name), []).append(row)

    def find(self, name: str) -> list[int]:
        """List the rows that fit a name best. Where both have folders, those must agree."""
        rows = [r for r in self._rows.get(_loosely(name), ()) if _agree(name, self._names[r])]
        for spelling in str, _file, stem, lambda text: folded(stem(text)):
            if alike := [row for row in rows if spelling(self._names[row]) == spelling(name)]:
                return alike
        return rows


def aliases(name: str, title: str) -> Iterator[str]:
    """Yield the names that an instance may be listed under, the likeliest first.

    `title` is what its problem calls itself, which is of use where the user has chosen `name`.
    """
    yield name
    yield title
    file, colon, choice = name.rpartition(":")
    if colon:  # `flowshop1.txt:reC05`, or `knapPI_1_50_1000.csv:7`
        yield f"{stem(file)}_{choice}" if choice.isdecimal() else choice
    if stem(name).lower().endswith("_gap"):  # as the files of the VRF benchmark do
        yield stem(name)[:-4]


def _path(text: str) -> PurePosixPath:
    """Take a backslash for Windows' separator if a file's suffix follows."""
    return PurePosixPath(text.replace("\\", "/") if re.search(r"\.\w+(:.*)?$", text) else text)


def _file(text: str) -> str:
    return folded(_path(text).name)


def _loosely(text: str) -> str:
    """Drop what people write in several ways: folders, a suffix, case and leading zeros."""
    return re.sub(r"(?<![0-9.])0+(?=[0-9])", "", folded(stem(text)))


def _agree(one: str, other: str) -> bool:
    folders = (reversed(_path(folded(each)).parent.parts) for each in (one, other))
    return all(a == b or ".." in (a, b) for a, b in zip(*folders, strict=False))
