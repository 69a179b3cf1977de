"""Reading a flow shop: from a spreadsheet, from a benchmark file, or from Taillard's generator."""

import itertools
from collections.abc import Iterator

import numpy as np

from secateur import InputError, Problem
from secateur.problems.flowshop import layouts, taillard
from secateur.problems.flowshop.model import BOUNDS, OBJECTIVES, flowshop
from secateur.problems.flowshop.partial import BRANCHING
from secateur.problems.flowshop.sheets import shop_in
from secateur.problems.kind import Generator, Kind, Options, Sheets, Text, built
from secateur.toolkit.tables import OF_JOBS, OF_TIMES, holds_places, holds_times, numbers

_TAILLARD = f"ta001 to ta{taillard.COUNT}"


def _from_sheets(sheets: Sheets) -> Problem:
    grid = sheets.table
    first = [numbers.whole(column.cells[0]) for column in grid.columns]
    if grid.header is None and first[:2] == [len(grid.lines) - 1, len(first)]:
        raise grid.error(
            "this may be a job, or the numbers of jobs and machines; put a header above the "
            "jobs, and no sizes"
        )
    options = dict(sheets.options)
    shop, _ = shop_in(
        grid,
        rows=options.pop("rows", None),
        is_declared=sheets.is_declared,
        objective=options.get("objective"),
        begin=options.get("begin"),
        changeovers=options.get("changeovers"),
    )
    return built(sheets.name, flowshop, **options | shop)


def _owns_sheets(sheets: Sheets) -> bool:
    """Whether the objective or the given roles are a shop's. A weight may also be an item's."""
    if sheets.options.get("objective") in set(OBJECTIVES) - {"makespan"}:
        return True
    given = set(sheets.roles.given.values()) - {"name", "ignore"}
    if len(sheets.sheets) > 1 or not given or not given <= {*OF_JOBS, *OF_TIMES}:
        return False
    if not sheets.options.keys() <= KIND.options.keys() or holds_places(sheets.table):
        return False
    return holds_times(sheets.table) or not given.isdisjoint({"release", "due", *OF_TIMES})


def _from_text(text: Text) -> Problem:
    options = dict(text.options)
    try:
        shops = layouts.Reader(text.path, text.lines, options.pop("rows", None)).instances()
    except InputError as error:
        hint = "" if text.is_declared else " (if it is no flow shop, give --problem)"
        raise InputError(f"{error}{hint}") from None
    shop = text.pick(shops, [each.name for each in shops])
    return built(text.name, flowshop, shop.times, **options)


def _taillard(name: str, options: Options) -> Problem:
    number = int(name[2:])
    if not 1 <= number <= taillard.COUNT:
        raise InputError(f"{name}: Taillard's flow shops are {_TAILLARD}")
    options.pop("rows", None)
    return built(f"ta{number:03}", flowshop, taillard.times(number), **options)


def _samples(chance: np.random.Generator) -> Iterator[Problem]:
    for jobs, longest in itertools.product((20, 40, 100), (100, 10**5, 10**12)):
        yield flowshop(chance.integers(1, longest, (jobs, 5)))
    for longest, objective in itertools.product((100, 10**9), ("tardiness", "flow-time")):
        times = chance.integers(1, longest, (20, 5))
        yield flowshop(times, dues=times[:, 0], objective=objective)


KIND = Kind(
    name="flowshop",
    noun="a flow shop",
    options={
        "rows": layouts.ROWS,
        "objective": OBJECTIVES,
        "begin": None,
        "changeovers": None,
        "no_wait": None,
        "bound": BOUNDS,
        "branching": BRANCHING,
    },
    hints=["rows", "changeovers", "no_wait"],
    roles=OF_TIMES,
    generator=Generator(r"ta[0-9]{1,4}", (_TAILLARD,), _taillard),
    from_sheets=_from_sheets,
    owns_sheets=_owns_sheets,
    suits_table=holds_times,
    from_text=_from_text,
    samples=_samples,
)
