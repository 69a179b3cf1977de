"""Gives each column of a table its role: as the user says, or else as the evidence shows."""

import difflib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from secateur.common.errors import InputError
from secateur.common.wording import abridged, printable
from secateur.tables import contents, numbers, totals, words
from secateur.tables.grid import Column, Grid, shown, text_of

OF_TIMES = "machine", "no-skip"
OF_JOBS = "release", "due", "weight", "quantity"
OF_WINDOWS = "opens", "closes"
OF_POINTS = "x", "y", "z", "latitude", "longitude"
OF_ITEMS = "weight", "value"
NOT_MODELLED = {
    "release": "release times",
    "due": "due times",
    "date": "dates",
    "quantity": "quantities",
    "setup": "setup and changeover times",
    "predecessor": "jobs that must follow others",
    "rate": "rates in place of durations",
    "window": "time windows",
    "service": "service times",
    "demand": "demands",
    "vehicle": "several vehicles or days",
    "limit": "several limits",
}
ROLES = ("name", "ignore", *OF_TIMES, *OF_POINTS, *OF_WINDOWS, *OF_ITEMS, *NOT_MODELLED)


class UnknownRoleError(InputError):
    """The role of some columns is unknown. A caller that can ask the user may try again."""

    headings: Sequence[str] = ()
    choices: Sequence[str] = ()


@dataclass(frozen=True)
class Roles:
    """The roles that the user has given to a table's columns, by their headings."""

    given: Mapping[str, str] = field(default_factory=dict)
    machines: Sequence[str] = ()
    """All machines in the order that jobs pass them, if the user has listed them."""

    @classmethod
    def of(cls, columns: Any = None, ignore: Any = None, machines: Any = None) -> "Roles":
        """Check and combine the arguments of these names, as `read` takes them."""
        if not isinstance(columns, Mapping | None):
            raise InputError("columns must map headings to roles, as in {'Kiln': 'machine'}")
        order = _headings("machines", machines)
        pairs = [(str(key), str(role).strip().lower()) for key, role in (columns or {}).items()]
        pairs += [(heading, "ignore") for heading in _headings("ignore", ignore)]
        given: dict[str, str] = {}
        pairs += [(heading, "machine") for heading in order if (heading, "no-skip") not in pairs]
        for heading, role in pairs:
            if role not in ROLES:
                raise InputError(f"the role of {heading} must be one of {', '.join(ROLES)}")
            if given.setdefault(heading, role) != role:
                raise InputError(f"{heading} is given two roles, {given[heading]} and {role}")
        if len({*map(words.folded, order)}) < len(order):
            raise InputError("machines names a column twice")
        return cls(given, order)

    def check_none(self, what: str) -> None:
        """Refuse any roles, because the input, called `what`, has no headings."""
        if self.given:
            raise InputError(f"{what} has no headings for columns, ignore or machines to name")

    def apply(self, grid: Grid) -> Grid:
        """Mark the columns, and take out the columns and rows that are to be ignored."""
        said: dict[Column, str] = {}
        for heading, role in self.given.items():
            found = _headed(grid, heading)
            rows = _named(grid, heading) if role in ("ignore", "no-skip", *OF_JOBS) else []
            if not found and not rows:
                raise _no_such(grid, heading)
            for column in found:
                if said.setdefault(column, role) != role:
                    raise grid.error(f"the column {column.name} is given two roles")
                column.is_never_skipped = role == "no-skip"
                column.role = "machine" if column.is_never_skipped else role
            if role == "ignore":
                grid.note_rows([shown(heading)] * len(rows), "ignored")
                grid.drop_rows(rows)
            elif not found:
                grid.row_roles |= {grid.lines[row]: role for row in rows}
        grid.leave_out([c for c in grid.columns if c.role == "ignore"], "ignored")
        if not grid.columns or not grid.lines:
            raise grid.error("nothing is left when these are ignored")
        for column in grid.columns:
            column.is_index |= column.role == "name"
        grid.machines = [*dict.fromkeys(c for h in self.machines for c in _headed(grid, h))]
        return grid


def check_given(grid: Grid, allowed: Sequence[str]) -> None:
    """Refuse roles that belong to another problem."""
    for row, line in enumerate(grid.lines if grid.row_roles else ()):
        if line in grid.row_roles:
            raise grid.error_at(row, None, f"is a row, and cannot be {grid.row_roles[line]} here")
    for column in grid.columns:
        if column.role not in (None, "name", *allowed, *NOT_MODELLED):
            raise grid.error(f"the column {column.name} cannot be {column.role} in this problem")


def refuse_unmodelled(
    grid: Grid, columns: Iterable[Column], role_of: Callable[[Column], str | None]
) -> None:
    """Refuse columns that state constraints which the problem lacks, such as due times.

    Leaving one out would solve another problem, unless its cells demand nothing.
    """
    found: list[tuple[Column, str, int]] = []
    for column in list(columns):
        role = column.role or role_of(column)
        if role is None or role not in NOT_MODELLED:
            continue
        if (row := first_that_matters(grid, column, role)) is None:
            grid.leave_out([column], "makes no difference")
        else:
            found.append((column, role, row))
    if found:
        (first, role, row), *others = found
        cause = f"{NOT_MODELLED[role]} are not supported"
        more = {NOT_MODELLED[own]: column.name for column, own, _ in others if own != role}
        cause += "".join(f", nor {noun} (column {name})" for noun, name in more.items())
        advice = ignoring([column.heading for column, _, _ in found])
        raise grid.error_at(row, first, f"{cause}; to solve without, give {advice}")


def settle_others(grid: Grid, used: Sequence[Column], of: Callable[[str], str | None]) -> None:
    """Leave out the columns beside `used` that play no part, and refuse any that might."""
    others = [column for column in grid.columns if column not in used]
    numeric = (c for c in others if not c.is_text and any(cell != "" for cell in c.cells))
    unknown = [column for column in numeric if of(column.heading) != "ignore" and column.heading]
    if unknown:
        raise unknown_roles(grid, unknown, ["ignore"])
    grid.leave_out(others, "plays no part")


def refuse_unclear(grid: Grid, columns: Sequence[Column]) -> None:
    """Refuse columns of text that may state a constraint, rather than drop them unasked."""
    if unknown := [c for c in columns if c.heading and not (c.role or c.is_index)]:
        raise unknown_roles(grid, unknown, ["ignore"])


def unknown_roles(grid: Grid, columns: Sequence[Column], choices: list[str]) -> UnknownRoleError:
    """Make the error about columns of unknown role, with the options that would resolve it."""
    headings = [*dict.fromkeys(column.heading for column in columns)]
    names = abridged([*map(shown, headings)])
    advice = f"to solve without, give {ignoring(headings)}"
    if "machine" in choices:
        advice = f"for a machine's times, give {assigning(headings, 'machine')}; {advice}"
    subject = f"the columns {names} are" if len(headings) > 1 else f"the column {names} is"
    error = UnknownRoleError(str(grid.error(f"it is not clear what {subject} for; {advice}")))
    error.headings, error.choices = headings, choices
    return error


def assigning(headings: list[str], role: str) -> str:
    """Return the options that give these columns a role, ready to paste."""
    options = " ".join(f"--column {_for_shell(f'{each}={role}')}" for each in headings)
    return f"{options} (columns={dict.fromkeys(headings, role)})"


def ignoring(headings: list[str]) -> str:
    """Return the options that leave out these columns or rows, ready to paste."""
    return " ".join(f"--ignore {_for_shell(each)}" for each in headings) + f" (ignore={headings})"


def _for_shell(text: str) -> str:
    """Quote text for a shell, in double quotes where possible, as they suit Windows too."""
    text = printable(" ".join(text.split()))
    if re.search(r'["$`\\!]', text):
        return "'" + text.replace("'", "'\\''") + "'"
    return text if re.fullmatch(r"\w[\w=.-]*", text) else f'"{text}"'


def first_that_matters(grid: Grid, column: Column, role: str) -> int | None:
    """Return the first row at which a column of this role constrains anything."""
    labels = [c.cells for c in grid.columns if c.is_text or c.is_index][:3]
    cells = (
        (row, cell)
        for row, cell in enumerate(column.cells)
        if not any(totals.is_summary(own[row]) for own in labels)
    )
    if role == "quantity":
        is_empty = not any(cell != "" for cell in column.cells)
        return next((row for row, c in cells if numbers.whole(c) != 1 and not is_empty), None)
    filled = [(row, cell) for row, cell in cells if cell not in ("", "-")]
    if role == "vehicle":
        return next((row for row, cell in filled if cell != filled[0][1]), None)
    is_zero_idle = role in ("release", "setup", "service", "demand", "limit")
    return next((row for row, c in filled if not (is_zero_idle and numbers.whole(c) == 0)), None)


def is_timetable(column: Column) -> bool:
    """Whether a column holds dates or times of day."""
    return contents.holds_dates(column) or contents.holds_hours(column)


def _headings(argument: str, given: Any) -> list[str]:
    if given is None or isinstance(given, str):
        return [] if given is None else [given]
    if not isinstance(given, Iterable):
        raise InputError(f"{argument} must be a list of headings, not {given!r:.40}")
    return [str(each) for each in given]


def _headed(grid: Grid, heading: str) -> list[Column]:
    """Find columns by heading: as written, or else in any letter case, or else without unit."""
    forms: list[Callable[[str], str]] = [str, words.folded]
    for form in forms:
        if found := [c for c in grid.columns if c.heading and form(c.heading) == form(heading)]:
            return found
    wanted = words.folded(heading)
    found = [c for c in grid.columns if words.folded(re.split(r"[(\[]", c.heading)[0]) == wanted]
    return found if wanted and len(found) == 1 else []


def _named(grid: Grid, name: str) -> list[int]:
    column = next((c for c in grid.columns if c.is_text or c.is_index), None)
    is_matrix = column is not None and len(grid.columns) - 1 == len(grid.lines)
    if column is None or not name.strip() or (_headed(grid, name) and not is_matrix):
        return []
    wanted = words.folded(name)
    return [row for row, cell in enumerate(column.cells) if words.folded(text_of(cell)) == wanted]


def _no_such(grid: Grid, heading: str) -> InputError:
    headings = [shown(column.heading) for column in grid.columns if column.heading]
    near = difflib.get_close_matches(heading[:100], headings, 1)
    hint = f"the nearest is {near[0]}" if near else f"there are {abridged(headings, 12) or 'none'}"
    return grid.error(f"no column has the heading {shown(heading)}; {hint}")
