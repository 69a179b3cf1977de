"""A look at a workbook's XML, for what the reader of its values does not tell or does not survive.

That reader gives an empty cell for an error or a formula without a result, shows hidden rows like
any other, and takes memory for the whole rectangle between the farthest cells.
"""

import posixpath
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from xml.parsers import expat

from secateur.errors import InputError
from secateur.tables.grid import MAX_CELLS
from secateur.tables.numbers import UNCALCULATED

MAX_UNPACKED = 256 << 20
_MAX_SHEETS = 1000
_LETTERS = re.compile("[A-Za-z]{1,3}")
_TRUE = ("1", "true")
Attributes = dict[str, str]


@dataclass
class Findings:
    """About one sheet. Rows are counted from 1 and columns from 0."""

    faults: dict[tuple[int, int], str] = field(default_factory=dict)
    """The text to put into cells that have no value."""
    hidden: str = ""
    """The first hidden row or column that is not empty."""
    merged: list[tuple[range, range]] = field(default_factory=list)
    cells: int = 0
    """In the rectangle from A1 to the farthest value."""


class Survey:
    """The sheets of a workbook. It raises `InputError`, or whatever damaged ZIP and XML do."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members = {member.filename.lower(): member for member in archive.infolist()}
        if len(self._members) < len(archive.infolist()):
            raise ValueError("a part comes twice")
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
            raise InputError(f"unpacks to more than {MAX_UNPACKED >> 20} MiB")
        for member in archive.infolist():  # a part that is larger than it declares fails its CRC
            with archive.open(member) as part:
                while part.read(1 << 20):
                    pass
        self.parts: dict[str, str] = {}
        self.visible: list[str] = []
        self._is_stale = False
        self._lengths: list[int] = []
        self._read_workbook()
        self._read_strings()

    def _read_workbook(self) -> None:
        targets: dict[str, str] = {}

        def relation(tag: str, attributes: Attributes) -> None:
            if attributes.get("Type", "").endswith("/worksheet"):
                target = posixpath.join("/xl", attributes["Target"])
                targets[attributes["Id"]] = posixpath.normpath(target).lstrip("/")

        def entry(tag: str, attributes: Attributes) -> None:
            tag = _local(tag)
            key = next((value for name, value in attributes.items() if name.endswith(":id")), "")
            if tag == "sheet" and key in targets:
                if attributes["name"] in self.parts:
                    raise ValueError("a sheet comes twice")
                self.parts[attributes["name"]] = targets.pop(key)
                if attributes.get("state", "visible") == "visible":
                    self.visible.append(attributes["name"])
            elif tag == "calcPr":
                self._is_stale = attributes.get("fullCalcOnLoad") in _TRUE

        self._parse("xl/_rels/workbook.xml.rels", relation)
        self._parse("xl/workbook.xml", entry)
        if len(self.parts) > _MAX_SHEETS or len({*self.parts.values()}) < len(self.parts):
            raise InputError(f"has more than {_MAX_SHEETS:,} sheets, or two in one part")

    def _read_strings(self) -> None:
        def start(tag: str, attributes: Attributes) -> None:
            tag = _local(tag)
            if tag == "si":
                self._lengths.append(0)
            elif tag == "sst" and int(attributes.get("uniqueCount", 0)) > MAX_CELLS:
                raise InputError(f"declares more than {MAX_CELLS:,} texts")

        def text(data: str) -> None:
            if self._lengths:
                self._lengths[-1] += len(data)

        if "xl/sharedstrings.xml" in self._members:
            self._parse("xl/sharedStrings.xml", start, text)

    def sheet(self, name: str) -> Findings:
        """What one sheet hides."""
        scan = _Scan(self._lengths, self._is_stale)
        self._parse(self.parts[name], scan.start, scan.text)
        return scan.found

    def _parse(
        self,
        part: str,
        start: Callable[[str, Attributes], None],
        text: Callable[[str], None] | None = None,
    ) -> None:
        def no_entities(*_: object) -> None:
            raise ValueError("it has a document type")

        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartDoctypeDeclHandler = no_entities
        parser.StartElementHandler = start
        parser.CharacterDataHandler = text
        parser.Parse(self._archive.read(self._members[part.lower()]), True)


class _Scan:
    def __init__(self, lengths: list[int], is_stale: bool) -> None:
        self.found = Findings()
        self._lengths, self._is_stale = lengths, is_stale
        self._row, self._column, self._kind, self._tag = 0, -1, "", ""
        self._height = self._width = self._characters = 0
        self._is_hidden = False
        self._hidden_columns = bytearray(26**3 + 26**2 + 26)
        self._columns: dict[str, int] = {}

    def start(self, tag: str, attributes: Attributes) -> None:
        self._tag = tag = _local(tag) if ":" in tag else tag
        if tag == "c":
            self._kind, self._column = attributes.get("t", "n"), self._column + 1
            if "r" in attributes:
                self._row, self._column = self._place(attributes["r"])
        elif tag in ("v", "is", "f"):
            self._fill()
            if tag == "f":
                self.found.faults[self._row, self._column] = UNCALCULATED
            elif self._kind == "str" and not self._is_stale:  # its result may be no text at all
                self.found.faults.pop((self._row, self._column), None)
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 1)), -1
            self._is_hidden = attributes.get("hidden") in _TRUE
        elif tag == "col" and attributes.get("hidden") in _TRUE:
            span = slice(int(attributes["min"]) - 1, int(attributes["max"]))
            self._hidden_columns[span] = b"\1" * len(self._hidden_columns[span])
        elif tag == "mergeCell":
            first, _, last = attributes["ref"].partition(":")
            (top, left), (bottom, right) = self._place(first), self._place(last or first)
            self.found.merged.append((range(top, bottom + 1), range(left, right + 1)))

    def text(self, data: str) -> None:
        if self._tag != "v" or data.isspace():
            return
        if self._kind == "s":
            self._characters += self._lengths[int(data)]
            if self._characters > MAX_UNPACKED:
                raise InputError(f"has more than {MAX_UNPACKED >> 20} MiB of text in its cells")
        elif self._kind == "e":
            self.found.faults[self._row, self._column] = data
        # A program that cannot calculate stores 0, and asks for the workbook to be recalculated.
        elif self.found.faults and not (self._is_stale and data == "0"):
            self.found.faults.pop((self._row, self._column), None)

    def _fill(self) -> None:
        row, column = self._row, self._column
        if row < 1 or column < 0:
            raise ValueError("a value stands outside any cell")
        if row > self._height or column >= self._width:
            self._height, self._width = max(row, self._height), max(column + 1, self._width)
            self.found.cells = self._height * self._width
            if self.found.cells > MAX_CELLS:
                raise InputError(
                    f"reaches to row {self._height:,} and column {self._width:,}, which is more "
                    f"than {MAX_CELLS:,} cells"
                )
        if (self._is_hidden or self._hidden_columns[column]) and not self.found.hidden:
            self.found.hidden = f"row {row}" if self._is_hidden else f"column {_letters(column)}"

    def _place(self, reference: str) -> tuple[int, int]:
        letters = reference.rstrip("0123456789")
        if letters not in self._columns:
            if not _LETTERS.fullmatch(letters):
                raise ValueError(f"{reference[:20]!r} is no cell")
            places = enumerate(reversed(letters.upper()))
            self._columns[letters] = sum((ord(c) - 64) * 26**power for power, c in places) - 1
        return int(reference[len(letters) :]), self._columns[letters]


def _local(tag: str) -> str:
    return tag.rpartition(":")[2]


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(65 + column % 26)
