"""The plots of `schemes.py`: a picture for each study, with a panel for each problem."""

from secateur.results.drawing.canvas import BLUE, GREY, PALE, canvas

_COLUMNS = 3
_PREFIXES = {"G": 1e9, "M": 1e6, "k": 1e3, "": 1}


def draw(report, folder):
    folder.mkdir(parents=True, exist_ok=True)
    machine = ", ".join(
        filter(None, [report["gpu"], f"{report['cores']} cores of {report['cpu']}"])
    )
    for name, rows in report["studies"].items():
        panels = {}
        for row in rows:
            panels.setdefault(row["panel"], []).append(row)
        if not panels:
            continue
        columns = 2 if len(panels) in (2, 4) else min(len(panels), _COLUMNS)
        lines = -(-len(panels) // columns)
        height = 0.8 + 0.24 * max(map(len, panels.values()))
        with canvas(folder / f"{name}.svg", 9.5, lines * max(height, 1.6) + 0.3) as figure:
            for number, (title, cases) in enumerate(panels.items(), 1):
                axes = figure.add_subplot(lines, columns, number)
                axes.set_title(title, fontsize=10, loc="left")
                axes.spines[["top", "right"]].set_visible(False)
                (_speed_up if name == "threads" else _bars)(axes, cases)
            figure.supxlabel(machine, fontsize=8, color=GREY)


def _bars(axes, cases):
    """Plot speeds where all cases have one tree, and else times. A stopped case is pale."""
    is_speed = cases[0]["goal"] == "prove"
    values = [each["nodes"] / each["seconds"] if is_speed else each["seconds"] for each in cases]
    colours = [BLUE if each["finished"] else PALE for each in cases]
    bars = axes.barh([str(each["label"]) for each in cases], values, color=colours)
    times = [f"{'' if each['finished'] else 'over '}{each['seconds']:.2g}" for each in cases]
    texts = list(map(_short, values)) if is_speed else times
    axes.bar_label(bars, texts, padding=3, fontsize=8)
    axes.set(xlim=(0, 1.25 * max(values)), xticks=[])
    axes.set_xlabel("nodes a second" if is_speed else "seconds", fontsize=8)
    axes.spines["bottom"].set_visible(False)
    axes.tick_params(labelsize=8, length=0)
    axes.invert_yaxis()


def _speed_up(axes, cases):
    counts = [each["threads"] for each in cases]
    speeds = [each["nodes"] / each["seconds"] for each in cases]
    axes.plot(counts, counts, color=PALE)
    axes.plot(counts, [speed / speeds[0] for speed in speeds], "o-", color=BLUE)
    axes.set(xticks=counts, xlabel="threads", ylabel="speed-up")


def _short(value):
    prefix = next((prefix for prefix, unit in _PREFIXES.items() if value >= unit), "")
    return f"{value / _PREFIXES[prefix]:.3g} {prefix}"
