"""Scans a workbook's XML for what Calamine, which reads its values, does not tell or survive.

Calamine gives an empty cell for an error or a formula without a result, shows hidden rows like
any other, drops the units that formats show, and takes memory for the whole rectangle between the
farthest cells.
"""

import re
from dataclasses import dataclass, field

from secateur.common.errors import InputError
from secateur.tables.files.cell_formats import units_of_styles
from secateur.tables.files.package import MAX_UNPACKED, Attributes, Package, local
from secateur.tables.grid import MAX_CELLS
from secateur.tables.numbers import UNCALCULATED

_MAX_SHEETS = 1000
_LETTERS = re.compile("[A-Za-z]{1,3}")
_TRUE = ("1", "true")
_ZERO = re.compile(r"\s*+[-+]?0*+\.?0*+([eE][-+]?\d++)?\s*+")


@dataclass
class Findings:
    """What the scan found on one sheet. Rows are counted from 1 and columns from 0."""

    faults: dict[tuple[int, int], str] = field(default_factory=dict)
    """The text to put into cells that have no value."""
    hidden: str = ""
    """The first hidden row or column that is not empty."""
    merged: list[tuple[range, range]] = field(default_factory=list)
    units: dict[int, dict[int, tuple[str, ...]]] = field(default_factory=dict)
    """See `Sheet.units`."""
    cells: int = 0
    """The number of cells in the rectangle from A1 to the farthest value."""


class WorkbookScan:
    """Lists and scans a workbook's sheets. It raises the same errors as `Package`."""

    def __init__(self, package: Package) -> None:
        self._package = package
        self.parts: dict[str, str] = {}
        self.visible: list[str] = []
        self._is_stale = self._names_its_program = False
        self._lengths: list[int] = []
        self._units = units_of_styles(package)
        self._read_workbook()
        self._read_strings()

    def _read_workbook(self) -> None:
        links = self._package.links.items()
        targets = {key: link.part for key, link in links if link.kind == "worksheet"}

        def entry(tag: str, attributes: Attributes) -> None:
            tag = local(tag)
            key = next((value for name, value in attributes.items() if name.endswith(":id")), "")
            if tag == "sheet" and key in targets:
                if attributes["name"] in self.parts:
                    raise ValueError("a sheet comes twice")
                self.parts[attributes["name"]] = targets.pop(key)
                if attributes.get("state", "visible") == "visible":
                    self.visible.append(attributes["name"])
            elif tag == "calcPr":
                self._is_stale = attributes.get("fullCalcOnLoad") in _TRUE
            elif tag == "fileVersion":
                self._names_its_program = True

        self._package.parse(self._package.book, entry)
        if len(self.parts) > _MAX_SHEETS:
            raise InputError(f"has more than {_MAX_SHEETS:,} sheets")

    def _read_strings(self) -> None:
        def start(tag: str, attributes: Attributes) -> None:
            tag = local(tag)
            if tag == "si":
                self._lengths.append(0)
            elif tag == "sst" and int(attributes.get("uniqueCount", 0)) > MAX_CELLS:
                raise InputError(f"declares more than {MAX_CELLS:,} texts")

        def text(data: str) -> None:
            if self._lengths:
                self._lengths[-1] += len(data)

        if self._package.strings:
            self._package.parse(self._package.strings, start, text)

    def sheet(self, name: str) -> Findings:
        """Scan one sheet for errors, hidden and merged cells, units and its size."""
        formulas = _Formulas(self._is_stale, self._names_its_program)
        scan = _Scan(self._lengths, self._units, formulas)
        self._package.parse(self.parts[name], scan.start, scan.text)
        scan.found.faults = dict.fromkeys(formulas.uncalculated(), UNCALCULATED) | scan.found.faults
        return scan.found


class _Formulas:
    """Tells which formulas of a sheet were never calculated.

    Programs that cannot calculate store no result, an empty text, `0` or, in Java, `0.0`. Such a
    result counts only if nothing asks for recalculation, and if the program that wrote it is seen
    to calculate: by a result that is not 0 in the same spelling or, for `0`, by naming itself as
    spreadsheet programs do.
    """

    def __init__(self, is_stale: bool, names_its_program: bool) -> None:
        self.is_stale = is_stale
        self._doubts: dict[tuple[int, int], str] = {}
        self._believed = {"text", "plain"} if names_its_program else {"text"}

    def add(self, cell: tuple[int, int]) -> None:
        self._doubts[cell] = "missing"

    def store(self, cell: tuple[int, int], result: str) -> None:
        if cell not in self._doubts:
            return
        if not result:
            self._doubts[cell] = "text"
        elif _ZERO.fullmatch(result):
            self._doubts[cell] = "plain" if result.strip() == "0" else "padded"
        else:
            del self._doubts[cell]
            self._believed.add("padded" if result.endswith(".0") else "plain")

    def uncalculated(self) -> list[tuple[int, int]]:
        believed = () if self.is_stale else self._believed
        return [cell for cell, doubt in self._doubts.items() if doubt not in believed]


class _Scan:
    def __init__(
        self, lengths: list[int], units: dict[int, tuple[str, ...]], formulas: _Formulas
    ) -> None:
        self.found = Findings()
        self._lengths, self._units, self._formulas = lengths, units, formulas
        self._style = "0"
        self._row, self._column, self._kind, self._tag = 0, -1, "", ""
        self._height = self._width = self._characters = 0
        self._is_hidden = False
        self._hidden_columns = bytearray(26**3 + 26**2 + 26)
        self._columns: dict[str, int] = {}

    def start(self, tag: str, attributes: Attributes) -> None:
        self._tag = tag = local(tag) if ":" in tag else tag
        if tag == "c":
            self._kind, self._column = attributes.get("t", "n"), self._column + 1
            self._style = attributes.get("s", "0")
            if "r" in attributes:
                self._row, self._column = self._place(attributes["r"])
        elif tag in ("v", "is", "f"):
            self._fill()
            if tag == "f":
                self._formulas.add((self._row, self._column))
            elif self._kind == "str" or tag == "is":  # its result may be no text at all
                self._formulas.store((self._row, self._column), "")
        elif tag == "sheetCalcPr":
            self._formulas.is_stale |= attributes.get("fullCalcOnLoad") in _TRUE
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
            return
        elif self._units and self._kind == "n" and (units := self._units.get(int(self._style))):
            self.found.units.setdefault(self._row, {})[self._column] = units
        # The number of a shared text is no result.
        self._formulas.store((self._row, self._column), "text" if self._kind == "s" else data)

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


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(65 + column % 26)
