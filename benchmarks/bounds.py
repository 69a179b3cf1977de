"""Lower bounds for Taillard's flow shops by the method bound, and the estimated cost of closing.

    python benchmarks/bounds.py --seconds 120 --device gpu
    python benchmarks/bounds.py 54 59 --seconds 20 --device cpu

The cutoff is the best known makespan, so no heuristic runs, and closing means proving that makespan
optimal. Table v9 is Taillard_UB_Schedules_v9.csv. A newer table exists, so a higher bound is no
claim of a record. A prototype of this search proved its bounds in 7 to 16 s each on an H200.
"""

import argparse

import secateur as sc
from secateur.common.wording import duration, roughly

# The lower bound in table v9, the prototype's, and the best makespan in table v9.
KNOWN = {
    51: (3771, 3791, 3846),
    54: (3635, 3670, 3719),
    55: (3553, 3571, 3610),
    59: (3645, 3670, 3741),
    60: (3696, 3714, 3755),
}
HEADINGS = "", "bound", "table v9", "prototype", "best", "nodes", "nodes to close", "time to close"
WIDTHS = 5, 5, 12, 12, 5, 17, 14, 14


def beside(bound, other):
    return "-" if other is None else f"{other} ({bound - other:+})"


def show(cells):
    print(*(f"{cell:>{width}}" for cell, width in zip(cells, WIDTHS, strict=True)), flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "instances",
        nargs="*",
        default=list(KNOWN),
        type=lambda name: int(name.removeprefix("ta")),
        help="like 51 or ta051; any but the five open 50 x 20 runs with its heuristic",
    )
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--device", default="gpu")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--bound", default="one-machine")
    options = parser.parse_args()

    show(HEADINGS)
    for number in options.instances:
        name, (table, prototype, best) = f"ta{number:03}", KNOWN.get(number, (None,) * 3)
        problem = sc.read(name, bound=options.bound)
        where = {"device": options.device, "threads": options.threads}
        sc.solve(problem, "exact", cutoff=1, device="cpu")  # compiles what the estimates run on
        result = sc.solve(problem, "bound", cutoff=best, time_limit=options.seconds, **where)
        nodes, seconds, bound = result.nodes_to_close, result.seconds_to_close, result.bound
        closing = ("-", "-") if nodes is None else (roughly(nodes), duration(seconds))
        others = beside(bound, table), beside(bound, prototype), result.objective or best
        show((name, bound, *others, f"{result.nodes:,}", *closing))
    print("In brackets: how far the bound is above that one. The costs of closing are rough.")


if __name__ == "__main__":
    main()
