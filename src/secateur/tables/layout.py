"""Finds the table on a sheet: below its titles, above its footnotes, between blank columns."""

import itertools
from collections import Counter

from secateur.common.errors import InputError
from secateur.common.wording import counted
from secateur.tables import durations, limits, numbers, words
from secateur.tables.grid import Column, Grid, Guess, Row, Sheet, shown, text_of
from secateur.tables.headers import numbers_the_columns
from secateur.tables.numbers import Cell

_SAMPLE = 60  # rows within which a table shows its layout


def has_number(row: Row) -> bool:
    """Whether any cell of a row is a number, or a duration such as 1:30."""
    cells = row.cells
    return any(map(numbers.is_number, cells)) or any(durations.typed(c) is not None for c in cells)


def filled(row: Row) -> list[Cell]:
    """Return the cells of a row that are not empty."""
    return [cell for cell in row.cells if cell != ""]


def find_table(sheet: Sheet) -> Grid:
    """Find the one table on a sheet, or raise an `InputError` that names the faulty line."""
    sheet.check_size()
    numeric = _numeric_columns(sheet)
    top, header = _top(sheet, numeric)
    outside, body = sheet.rows[:top], sheet.rows[top + (header is not None) :]
    units = body.pop(0) if header and body and _has_units(body[0]) else None
    bottom = _bottom(body)
    outside, body = outside + body[bottom:], body[:bottom]
    if not body:
        raise sheet.error(sheet.rows[top].line, "no rows follow this header")
    _check_fields(sheet, header, body, numeric)

    headings = dict(enumerate(map(text_of, header.cells))) if header else {}
    for place, unit in enumerate(units.cells if units else ()):
        if place in headings and words.words_of(unit, brackets=True):
            headings[place] += f" ({str(unit).strip('()[]')})" * bool(headings[place])
    rows: list[list[Cell]] = [[""] * len(headings), *(row.cells for row in body)]
    columns = [
        Column(place, headings.get(place, ""), list(cells[1:]))
        for place, cells in enumerate(itertools.zip_longest(*rows, fillvalue=""))
        if headings.get(place) or cells.count("") < len(cells)
    ]
    grid = Grid(sheet, columns, [row.line for row in body], header and header.line, outside)
    grid.breaks = _breaks(sheet, body)
    if header is None:
        grid.remarks.append(Guess("there is no header"))
    elif has_number(header):
        remark = f"{sheet.unit} {header.line}, which has numbers, is taken for the header"
        grid.remarks.append(Guess(remark))
    for row in outside:  # whatever could be taken for a row of the table
        if header is None or len(filled(row)) > 1 or has_number(row) or row.line > header.line:
            grid.note_rows([shown(filled(row)[0])], "outside the table")
    return grid


def is_capacity(row: Row) -> bool:
    """Whether a row is like `Capacity, 30`, which may stand above or below a table of items."""
    if len(row.cells) - row.cells.count("") != 2:
        return False
    name, value = filled(row)
    return words.says(name, words.CAPACITY) and numbers.stands_for_number(value)


def _breaks(sheet: Sheet, body: list[Row]) -> frozenset[int]:
    def end(row: Row) -> int:  # a cell in quotes may run over several lines
        return row.line + sum(str(cell).count("\n") for cell in row.cells) * (sheet.unit == "line")

    apart = ((a, b) for a, b in itertools.pairwise(body) if b.line > a.line + 1)
    return frozenset(row.line for above, row in apart if row.line > end(above) + 1)


def _numeric_columns(sheet: Sheet) -> set[int]:
    rows = (row for row in sheet.rows if any(map(numbers.stands_for_number, filled(row))))
    votes: Counter[int] = Counter()
    for row in itertools.islice(rows, _SAMPLE):
        for place, cell in enumerate(row.cells):
            if cell != "":
                votes[place] += 1 if numbers.stands_for_number(cell) else -1
    if not (found := {place for place, vote in votes.items() if vote >= 0}):
        raise sheet.error(sheet.rows[0].line, "there is no column of plain numbers, such as -12.5")
    return found


def _top(sheet: Sheet, numeric: set[int]) -> tuple[int, Row | None]:
    """Return the index of the table's first row, and that row if it is a header."""

    def under(row: Row) -> list[Cell]:
        return [cell for at, cell in enumerate(row.cells) if at in numeric and cell != ""]

    def is_wide(row: Row) -> bool:
        is_alone = len(filled(row)) == 1 < max(len(numeric), len(filled(sheet.rows[-1])))
        return 2 * len(under(row)) > len(numeric) and not is_alone and not is_capacity(row)

    def is_text(row: Row) -> bool:
        return not any(map(numbers.stands_for_number, under(row)))

    rows = sheet.rows[:_SAMPLE]
    top = next((index for index, row in enumerate(rows) if is_wide(row)), 0)
    if not any(map(has_number, rows)) and not is_wide(rows[top]):
        raise sheet.error(rows[0].line, f"no table starts within the first {_SAMPLE} rows")
    for index in range(top + 1, len(rows)):  # what seemed a header may be a wide title
        row, above = rows[index], rows[top]
        if not is_wide(row):
            continue
        if is_text(row) and _is_known(row) and not _is_known(above):
            top = index
            continue
        is_apart = row.line > above.line + 1 or len(filled(row)) > len(filled(above))
        if not (is_text(row) and is_apart and not _has_units(row)):
            break
        if not is_text(above) and len(filled(row)) <= len(filled(above)):
            break
        top = index
    if is_text(rows[top]) or numbers_the_columns(sheet, top):
        return top, rows[top]
    titles = itertools.takewhile(_is_aside, rows[:top])
    return sum(1 for _ in titles), None


def _is_known(row: Row) -> bool:
    """Whether a row has a heading such as Job, Latitude or Weight."""
    return any(map(words.heads_data, filled(row))) and not _has_units(row)


def _is_prose(row: Row) -> bool:
    """Whether a row is a sentence that commas have split into cells."""
    cells = filled(row)
    return not any(map(numbers.has_digit, cells)) and any(str(c).count(" ") > 1 for c in cells)


def _has_units(row: Row) -> bool:
    """Whether a row holds only units, like `, h, h` or `[kg], [EUR]`."""
    cells = [cell for cell in filled(row) if not isinstance(cell, str) or cell not in "-°%$€£"]
    return all(
        isinstance(cell, str) and words.says(cell.strip("()[]"), words.UNITS) for cell in cells
    ) and (bool(cells) or row.cells[0] == "")


def _is_aside(row: Row) -> bool:
    return (len(filled(row)) == 1 and not has_number(row)) or is_capacity(row)


def _is_limit(row: Row) -> bool:
    """Whether a row is like `Max weight,1000`, which needs no further fields."""
    return len(filled(row)) == 2 and limits.names_limit(filled(row)[0])


def _bottom(body: list[Row]) -> int:
    """Find where the footnotes start. Text right below the table may be a truncated row."""
    bottom = len(body)
    for index in range(len(body) - 1, 0, -1):
        if not (_is_aside(body[index]) or _is_prose(body[index])):
            break
        if body[index].line > body[index - 1].line + 1 or is_capacity(body[index]):
            bottom = index
    return bottom


def _check_fields(sheet: Sheet, header: Row | None, body: list[Row], numeric: set[int]) -> None:
    """Refuse a line with a field too many or too few, which shifts the rest of its cells."""
    norm = header or body[0]
    usual = Counter(row.fields for row in body).most_common(1)[0][0]
    width, last = len(norm.cells), max(numeric)
    ends = (row.cells[-1] for row in body[:_SAMPLE] if len(row.cells) == width)
    is_optional = 2 * sum(map(numbers.is_number, ends)) <= len(body[:_SAMPLE])
    is_triangle = len(body) > 2 and body[0].fields < body[1].fields < body[2].fields
    are_even = usual == norm.fields and not is_triangle
    for row in body if norm.fields else ():
        if row.fields == norm.fields and len(row.cells) <= width:
            continue
        if header is None:
            is_off = row.fields != norm.fields and len(row.cells) != width
        else:
            is_shifted = row.fields > usual == norm.fields and is_optional
            is_long = len(row.cells) > width or (is_shifted and len(row.cells) == width)
            is_off = is_long and numbers.stands_for_number(row.cells[-1])
            is_off |= len(row.cells) > width and row.fields > max(usual, norm.fields)
            is_off |= row.fields <= last < usual and are_even and not _is_limit(row)
        if is_off:
            other = "the header" if header else f"{sheet.unit} {norm.line}"
            count = len(row.cells) if len(row.cells) > width else row.fields
            first = filled(row)[0]
            name = f" ({shown(first)})" * (not numbers.is_number(first))
            advice = "; put quotes around a number or a name that holds the separator"
            raise InputError(
                f"{sheet.source}, {sheet.unit} {row.line}{name}: has {counted(count, 'field')} "
                f"where {other} has {width}{advice * (count > width)}"
            )
