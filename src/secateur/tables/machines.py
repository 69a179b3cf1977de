"""Decides which columns of a flow shop's table are machines, and refuses those in doubt."""

import re

from secateur.tables import contents, evidence, numbers, roles, totals, words
from secateur.tables.grid import Column, Grid, shown, text_of

NUMBERED = re.compile(r"(m|machine|station|stage|maschine)[ _-]?\d+|machine \w")
_HEADS_TEXT = words.REMARK | {"material", "status", "type", "category", "client", "kunde", "day"}
_COMPOUNDS = ("termin", "datum", "nummer")
_MONTH = "(?:jan|feb|m[aä]r|mrz|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])"
_DAMAGED = re.compile(
    r"(?:[~≈<>]|ca\.?|approx\.?) ?\d.*"  # ~3
    r"|\d* ?[¼-¾⅐-⅞]"
    r"|\d+ ?(?:h|hrs?|std) ?\d+ ?(?:m|min)?"
    rf"|\d\d?[. -]+{_MONTH}\.?|{_MONTH}[. -]+\d\d"  # 1.5 that a spreadsheet made a date of
    r"|\d{4}-\d\d-\d\d(?: .*)?|\d\d?[./]\d\d?[./]\d{2,4}",
    re.IGNORECASE,
)
_LONG_ID = 1000


def take_job_names(grid: Grid) -> None:
    """Choose the column of names, and leave out the others that plainly hold no times."""
    columns = [column for column in grid.columns if not column.is_index]
    if not columns:
        raise grid.error("there are no columns of times")
    places = [column.place for column in columns if _holds_times(column)]
    if grid.header is None and numbers.counts_up(columns[0].cells, (0, 1)):
        places = places[1:]
    inside = range(places[0] + 1, places[-1]) if places else range(0)
    _check_one_table(grid, columns, inside)
    named = (c for c in columns if words.heads_names(c.heading) and not (c.is_text or c.role))
    grid.take_names([c for c in named if _is_station(grid, c, c.place in inside)])
    kept = set(grid.columns)
    for column in columns:
        if column.is_text and column not in kept:
            _check_text(grid, column, column.place in inside)
    aside = [c for c in grid.columns if not c.role and evidence.of_shop(c.heading) == "ignore"]
    grid.leave_out(aside, "holds no times")


def unmodelled_role(column: Column) -> str | None:
    """Return the role of a column that seems to state what a flow shop cannot model."""
    if column.is_index or not column.heading or totals.is_summary(column.heading):
        return None
    if evidence.names_predecessors(column.heading) and not roles.is_timetable(column):
        return "predecessor"
    role = evidence.of_shop(column.heading)
    if role in ("machine", "ignore") or NUMBERED.fullmatch(words.folded(column.heading)):
        return None
    if words.heads_names(column.heading) and role != "quantity":
        return None
    if role not in roles.NOT_MODELLED:
        is_dated = contents.holds_dates(column) and (column.place > 0 or role is not None)
        return "date" if is_dated else None
    if not column.is_text or roles.is_timetable(column):
        return role
    if column.place > 0 and evidence.states_only_timing(column.heading):
        return role
    pattern = r"\d.*" if role == "quantity" else r"(?=.*\d).{,8}"  # 12 pcs, or KW 12
    return role if column.mostly_matches(pattern) else None


def keep_machines(grid: Grid, *, is_declared: bool) -> None:
    """Refuse columns that nothing shows to be machines.

    If the table `is_declared` to be a flow shop, it takes evidence against a column.
    """
    if grid.machines:
        listed = [*grid.machines, *(c for c in grid.columns if c.role and c not in grid.machines)]
        grid.leave_out([c for c in grid.columns if c not in listed], "not among the machines")
        grid.columns = listed
        return
    headings = [column.heading for column in grid.columns]
    series = evidence.in_series(headings)
    is_small = not all(map(contents.holds_serial_dates, grid.columns))
    unknown = []
    for column in grid.columns if grid.header is not None else ():
        role = column.role or evidence.of_shop(column.heading)
        is_bare = evidence.is_bare_duration(column.heading) and column.heading not in series
        if not column.role and len(grid.columns) > 1 and is_bare:
            role = evidence.UNCLEAR
        if role is None and evidence.is_loading(column.heading, headings):
            continue
        if role is None and column.heading not in series and _is_untold_time(column.heading):
            role = evidence.UNCLEAR
        if role is None and column.heading not in series and contents.holds_hours(column):
            role = None if all(map(contents.holds_hours, grid.columns)) else evidence.UNCLEAR
        is_label = words.heads_names(column.heading)  # `_is_station` has let it stay
        if role == "machine" or (role is None and (column.heading in series or is_label)):
            continue
        if role or not is_declared or (is_small and contents.holds_serial_dates(column)):
            unknown.append(column)
    if unknown:
        raise roles.unknown_roles(grid, unknown, ["machine", "ignore"])


def _is_untold_time(heading: str) -> bool:
    """Whether a heading names a time without showing what it is the time of."""
    return evidence.speaks_of_time(heading) and evidence.of_shop(heading) is None


def check_machine_rows(grid: Grid, dropped: list[Column]) -> None:
    """Where rows are machines, refuse a row that is none, and a column that may be a lost job."""
    names = [text_of(cell) for cell in grid.names.cells] if grid.names else []
    series = evidence.in_series(names)
    for row, name in enumerate(names):
        is_unclear = evidence.of_shop(name) == evidence.UNCLEAR or _is_untold_time(name)
        is_other = _is_no_machine(name) or (is_unclear and name not in series)
        if is_other and not totals.may_be_total(name):
            cause = f"seems to be no machine; give {roles.ignoring([name])}, or rename it"
            raise grid.error_at(row, None, cause)
    for column in [*dropped, *grid.columns]:
        is_unclear = evidence.of_shop(column.heading) == evidence.UNCLEAR
        is_unclear &= evidence.mentions_property(column.heading)
        is_lost = column in dropped and _is_no_machine(column.heading)
        if not column.is_text and (is_lost or is_unclear):
            cause = "may be a job or not; delete it, or else rename it"
            raise grid.error(f"the column {column.name} {cause}")


def _is_no_machine(heading: str) -> bool:
    return evidence.of_shop(heading) in ("ignore", *roles.NOT_MODELLED)


def _holds_times(column: Column) -> bool:
    tests = words.heads_names, totals.is_summary, _is_no_machine
    is_other = column.is_text or any(test(column.heading) for test in tests)
    return column.role == "machine" or not is_other


def _check_one_table(grid: Grid, columns: list[Column], inside: range) -> None:
    places = {column.place for column in columns}
    seen: set[str] = set()
    for column in columns:
        heading, heads_names = words.folded(column.heading), words.heads_names(column.heading)
        follows_gap = column.place - 1 not in places and column.place + 1 in places
        is_again = heading in seen and (heads_names or follows_gap)
        if column.place in inside and (is_again or (follows_gap and heads_names)):
            raise grid.error(
                f"a second table seems to start at the column {column.name}; put its rows below "
                "those of the first, or in a file of their own"
            )
        seen |= {heading} - {""}


def _is_station(grid: Grid, column: Column, is_inside: bool) -> bool:
    """Whether numbers under a heading like those of ids are times, as under `Print label`."""
    own, is_first = words.words_of(column.heading), column is grid.columns[0]
    cells = [cell for cell in column.cells if numbers.is_number(cell)]
    ids = [numbers.whole(cell) for cell in cells]
    are_ids = None not in ids and len({*ids}) == len(ids)
    is_plain = not own or words.says(column.heading, words.HEADING)
    if own and own[-1] in words.TWO_FACED and not (is_plain and len(own) > 1):
        are_long = all(number is not None and number >= _LONG_ID for number in ids)
        if own[-1] == "label" and not is_first and not are_long:
            return True
        is_in_doubt = not (is_first and are_ids and (is_plain or own[-1] != "label"))
    else:
        is_in_doubt = not is_plain and not is_first and (is_inside or None in ids)
    if is_in_doubt:
        advice = f"give {roles.assigning([_called(column)], 'machine')}, or =name"
        raise grid.error(f"the column {column.name} may hold times or ids; {advice}")
    return False


def _check_text(grid: Grid, column: Column, is_inside: bool) -> None:
    """Refuse a column of text that may be a machine's times, damaged or mistyped."""
    heading, own = column.heading, words.words_of(column.heading)
    cells = {row: text_of(cell) for row, cell in enumerate(column.cells) if cell != ""}
    is_label = own[-1:] == ["label"] and not words.says(heading, words.HEADING)
    is_plain = words.heads_names(heading) and not is_label
    is_plain |= any(word in _HEADS_TEXT or word.endswith(_COMPOUNDS) for word in own[-1:])
    is_plain |= evidence.ends_in_remark(heading)
    if is_plain or _is_no_machine(heading) or totals.is_summary(heading):
        return
    has_unit = len(words.words_of(heading, brackets=True)) > 1
    if NUMBERED.fullmatch(words.folded(heading.partition("(")[0])) or (
        has_unit and words.unit_of(heading) in words.TIME_UNITS.values()
    ):
        why = "is headed like a machine"
    elif is_inside:
        why = "lies between columns of times"
    elif column is grid.names and _is_before(grid, column):
        damaged = [text for text in cells.values() if _DAMAGED.fullmatch(text[:60])]
        why = "seems to hold times" * (2 * len(damaged) > len(cells))
    else:
        why = "has digits" * (2 * sum(map(numbers.has_digit, cells.values())) > len(cells))
    if why:
        row = next((row for row, cell in cells.items() if not numbers.is_number(cell)), 0)
        cause = (
            f"{shown(column.cells[row])!r} is not a number, but the column {why}; write plain "
            f"numbers if it is a machine, or else give {roles.ignoring([_called(column)])}"
        )
        raise grid.error_at(row, column, cause)


def _called(column: Column) -> str:
    return column.heading or column.name


def _is_before(grid: Grid, column: Column) -> bool:
    return all(column.place < other.place for other in grid.columns if _holds_times(other))
