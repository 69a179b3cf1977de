"""Mutates sample files. Each must give a problem or an `InputError`, and soon.

python tests/fuzzing.py SECONDS [FIRST_SEED]
"""

import contextlib
import functools
import io
import itertools
import random
import re
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from pathlib import Path

import secateur as sc

INPUTS = Path(__file__).parent / "inputs"
SLOW = 5  # seconds of CPU
PIECES = [
    *"\n\r\t ,;|\"'#.-+:0179e\0\x1a\u00a0\u2212\u0663\uff15\u00b2\u221e",
    *["", "", "\n\n", ",,", "sep=;\n", 'sep="\n', "inf", "-inf", "nan", "1e400", "1e-400", "1,234"],
    *["1.234", "9" * 19, "9" * 5000, "1000000000", "Total", "Total,1,1\n", "Average", "id", "Job"],
    *["Machine", "x", "lat", "weight", "Capacity,5\n", "qty", "Flows", "n", "c", "#REF!", "1:30"],
]
MARKUP = ["", "0", "-1", "1", "s", "e", "b", "d", "str", "A0", "XFD1048576", "9" * 12, "NaN", "<"]
MORE = {
    "plant.csv": "Flows,A,B\nA,0,1.5\nB,2,0\n\nDistances\n,N,S\nN,0,3\nS,4,0\n",
    "sack.txt": "3 9\n40 5\n75 7\n41 2\n1 0 1\n",
    "sacks.csv": "one\nn 2\nc 5\nz 9\ntime 0.00\n1,9,5,1\n2,4,1,0\n-----\n",
    "bare.csv": "1,5,0\n2,7,3\n3,2,9\n4,6,6\n",
    "ids.tsv": "\t1\t2\t3\n1\n2\t3\n3\t5\t6\n",
}


@functools.cache
def samples():
    """Return the name and the content of each sample file."""
    paths = (path for path in sorted(INPUTS.iterdir()) if path.suffix != ".checkpoint")
    texts = {path.name: path.read_text("utf-8") for path in paths if path.name != "expected.csv"}
    return [*(texts | MORE).items()]


@functools.cache
def workbook():
    """Return the parts of a small workbook by their names."""
    import xlsxwriter

    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:C1", "Plan")
        for number, row in enumerate([["Job", "Cut", "Sand"], ["A", 1, 2.5], ["B", 3, 4]], 1):
            sheet.write_row(number, 0, row)
        sheet.write_formula("C4", "=2*2", book.add_format({"num_format": "0.0"}), 4)
    with zipfile.ZipFile(content) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def mutated(text, draw, pattern=r"[\w.]+|[^\w.]", choices=PIECES):
    """Replace, add, move or cut off a few words or lines of a text."""
    for _ in range(draw.randint(1, 4)):
        is_by_line = draw.random() < 0.25
        pieces = (text.splitlines(True) if is_by_line else re.findall(pattern, text)) or [""]
        place = draw.randrange(len(pieces))
        length = draw.choice([0, 1, 1, 1, 2, len(pieces) * (draw.random() < 0.3)])
        pieces[place : place + length] = [draw.choice(draw.choice([choices, choices, pieces]))]
        text = "".join(pieces)
    return text


def mutated_workbook(draw):
    """Return a workbook with one part's markup changed, and perhaps one byte of the archive."""
    parts = dict(workbook())
    name = draw.choice([n for n in parts if re.search("sheet1|workbook|Strings|styles", n)])
    spots = list(re.finditer(r'(?<==")[^"]*|(?<=>)[^<]+|<[^>]*>', parts[name]))
    for spot in sorted(draw.sample(spots, 2), key=lambda spot: -spot.start())[: draw.randint(1, 2)]:
        parts[name] = parts[name][: spot.start()] + draw.choice(MARKUP) + parts[name][spot.end() :]
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for part, text in parts.items():
            archive.writestr(zipfile.ZipInfo(part), text, zipfile.ZIP_DEFLATED)
    content = bytearray(packed.getvalue())
    if draw.random() < 0.2:
        content[draw.randrange(len(content))] = draw.randrange(256)
    return bytes(content)


def failures(folder, seeds):
    """Yield a report for each seed that fails."""
    for seed in seeds:
        draw = random.Random(seed)
        if draw.random() < 0.15:
            name, content = "book.xlsx", mutated_workbook(draw)
        else:
            name, text = draw.choice(samples())
            content = mutated(text, draw).encode(draw.choice(["utf-8"] * 9 + ["utf-16"]))
        (path := folder / name).write_bytes(content)
        kind = draw.choice([None, None, None, "flowshop", "qap", "tsp", "knapsack"])
        options = {"capacity": 9} if kind == "knapsack" else {}
        start = time.process_time()
        try:
            with contextlib.suppress(sc.InputError), warnings.catch_warnings():
                warnings.simplefilter("error", RuntimeWarning)
                sc.read(path, problem=kind, **options)
            assert time.process_time() - start < SLOW
        except Exception:
            yield f"seed {seed}, {name}, {kind}: {content[:300]!r}\n{traceback.format_exc(-2)}"


def main(seconds, first=0):
    """Fuzz for so many seconds of CPU time, and print the failures."""
    seeds, count = itertools.count(first), 0
    with tempfile.TemporaryDirectory() as folder:
        timed = itertools.takewhile(lambda _: time.process_time() < seconds, seeds)
        for report in failures(Path(folder), timed):
            count += 1
            print(report, flush=True)
    print(f"{next(seeds) - first - 1:,} files, {count:,} failures")
    return count > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
