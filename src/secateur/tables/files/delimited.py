"""Reads CSV and other text with a separator between cells."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator

from secateur.common.errors import InputError
from secateur.tables import numbers, words
from secateur.tables.grid import MAX_CELLS, Row, Sheet
from secateur.tables.layout import filled, has_number

SUFFIXES = (".csv", ".tsv", ".tab")
MAX_LINES = 2**20  # as in a spreadsheet
_SEPARATORS = "\t;|, "  # the earlier ones are the less likely to stand in a name or a number
_HINT = re.compile(r'\s*+"?sep=(.)"?[,;\t ]*+\n', re.IGNORECASE)
_COMMENT = re.compile(r"```|#(\s|$)")
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 60, 1 << 17


def read_sheet(source: str, text: str) -> Sheet:
    """Split a file's text into rows of cells, with the separator that suits it best."""
    separator, text = _separator(text)
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{source}: has more than {MAX_LINES:,} lines")
    if separator != " " and text.count(separator) > 2 * MAX_CELLS:
        raise InputError(f"{source}: has more than {MAX_CELLS:,} cells")
    rows = list(_rows(source, text, separator))
    return Sheet(source, rows, has_point=separator in ", ")


def looks_like_table(text: str, suffix: str) -> bool:
    """Whether a text is a table, unlike the benchmark formats, which first declare their size."""
    separator, text = _separator(text)
    rows = _sample(text, separator)
    data = [row for row in rows if has_number(row)]
    if not data:
        return suffix in SUFFIXES
    first, above = data[0], rows[: rows.index(data[0])]
    if above and (_names_sizes(above[-1]) or any(map(_holds_sizes, above))):
        return False
    is_bare = all(map(numbers.is_number, first.cells))
    has_header = any(len(filled(row)) >= max(len(first.cells), 2) for row in above)
    width, count = Counter(len(row.cells) for row in data).most_common(1)[0]
    if suffix in SUFFIXES and separator != " ":
        lengths = {len(row.cells) for row in data[1:]}
        return has_header or not is_bare or not _may_declare(first, lengths)
    if separator == " ":
        is_even = all(len(row.cells) == width for row in [*above[-1:], *data])
        are_named = not any(all(map(numbers.is_number, row.cells)) for row in data)
        return is_even and len(data) + len(above) == len(rows) and (has_header or are_named)
    return width > 1 and 2 * count >= len(rows) and (has_header or not is_bare)


def _names_sizes(row: Row) -> bool:
    """Whether a row is like `jobs, machines` or `n, capacity`."""
    own = set(words.words_of(" ".join(map(str, row.cells))))
    return {"jobs", "machines"} <= own or own in ({"n", "m"}, {"n", "capacity"})


def _holds_sizes(row: Row) -> bool:
    """Whether a row holds numbers with another separator than the rows below seem to have."""
    return len(row.cells) == 1 and bool(re.fullmatch(r"\d++([\s,;|]++\d++)+", str(row.cells[0])))


def _may_declare(first: Row, lengths: set[int]) -> bool:
    is_whole = None not in map(numbers.whole, first.cells)
    count = len(first.cells)
    return is_whole and (count == 1 or (count in (2, 3, 5) and count not in lengths != set()))


def _separator(text: str) -> tuple[str, str]:
    """Return the first separator that splits most lines, and the text without a line `sep=;`."""
    if hint := _HINT.match(text):
        return hint[1], "\n" * hint[0].count("\n") + text[hint.end() :]
    scores = {each: sum(map(_is_split, _sample(text, each))) for each in _SEPARATORS}
    best = max(scores.values())
    return next((each for each in _SEPARATORS if 2 * scores[each] > best), ","), text


def _is_split(row: Row) -> bool:
    has_other = any(re.search(r"\d[,;]$|^[,;|]$", str(cell)) for cell in row.cells)
    return row.fields > 1 and has_number(row) and not has_other


def _sample(text: str, separator: str) -> list[Row]:
    rows = _rows("", text[:_SAMPLE_CHARACTERS], separator, is_strict=False)
    try:
        return list(itertools.islice(rows, _SAMPLE_ROWS))
    except InputError:
        return []


def _rows(source: str, text: str, separator: str, is_strict: bool = True) -> Iterator[Row]:
    if separator == " ":
        text = "\n".join(line.strip() for line in text.replace("\t", " ").split("\n"))
    elif '" ' in text:
        text = re.sub(f'" ++(?=[{re.escape(separator)}\n]|$)', '"', text)
    lines, line = io.StringIO(text), 1
    above: list[str] = []
    try:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=is_strict)
        for fields in reader:
            if is_strict and reader.line_num > line and _joins_rows(fields, above, separator):
                raise InputError(
                    f"{source}, line {line}: a quote joins lines that look like rows of their own; "
                    "remove it, or if they are one cell, write that on one line"
                )
            cells: list[numbers.Cell] = list(map(str.strip, fields))
            while cells and not cells[-1]:
                cells.pop()
            if cells and not _is_comment(cells, separator):
                yield Row(line, cells, len(fields))
                above = fields
            line = reader.line_num + 1
    except InputError:
        raise
    except (csv.Error, ValueError) as error:
        cause = "a quote is not closed, or text follows the closing one"
        if "limit" in str(error):
            cause = "a cell is too long, or a quote is not closed"
        raise InputError(f"{source}, line {line}: {cause}") from None


def _joins_rows(fields: list[str], above: list[str], separator: str) -> bool:
    """Whether, without its quotes, two of a row's lines would have the table's numbers."""
    lines: list[list[str]] = [[]]
    between = None if separator == " " else separator
    for field in fields:
        if "\n" in field:
            first, *others = (part.split(between) for part in field.split("\n"))
            lines[-1] += first
            lines += others
        else:
            lines[-1].append(field)
    places = _numbered(fields) or _numbered(above)

    def is_row(cells: list[str]) -> bool:
        if len(cells) < len(fields) or not places or len(cells) <= places[-1]:
            return False
        own = [cells[place].strip() for place in places]
        return any(own) and all(map(numbers.stands_for_number, filter(None, own)))

    return sum(map(is_row, lines)) > 1


def _numbered(fields: list[str]) -> list[int]:
    return [place for place, field in enumerate(fields) if numbers.is_number(field.strip())]


def _is_comment(cells: list[numbers.Cell], separator: str) -> bool:
    """Whether a line is a comment. One like `# 3,5,7` may be a named row, and so is none."""
    return (len(cells) == 1 or separator == " ") and bool(_COMMENT.match(str(cells[0])))
