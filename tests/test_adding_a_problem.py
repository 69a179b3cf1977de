"""The steps of "Add a problem" on the architecture page, followed in a copy of the package."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import secateur as sc

PAGE = (Path(__file__).parents[1] / "docs" / "architecture.md").read_text(encoding="utf-8")


def add_the_problem(package):
    (package / "problems" / "ranking").mkdir()
    (package / "problems" / "ranking" / "__init__.py").touch()
    for name, code in re.findall(r"```py\n# (\S+)\n(.*?)```", PAGE, re.DOTALL):
        (package / name).write_text(code)
    registry, exports = package / "problems" / "registry.py", package / "__init__.pyi"
    registry.write_text(registry.read_text().replace('"perceptron",', '"perceptron", "ranking",'))
    exports.write_text(exports.read_text() + re.findall(r"`(from \.problems.*?)`", PAGE)[0])


def test_the_new_problem_is_read_solved_drawn_and_verified(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    add_the_problem(
        shutil.copytree(Path(sc.__file__).parent, tmp_path / "secateur", ignore=ignored)
    )
    wins, teams = (
        np.random.default_rng(0).integers(0, 9, (5, 5)),
        ["Ajax", "Lyon", "Roma", "Genk", "Brno"],
    )
    np.fill_diagonal(wins, 0)
    rows = [["", *teams], *([team, *map(str, row)] for team, row in zip(teams, wins, strict=True))]
    (tmp_path / "wins.csv").write_text("\n".join(map(",".join, rows)))

    def run(*arguments):
        where = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path)}}
        return subprocess.check_output([sys.executable, *arguments], text=True, **where)

    solve, verify = (line.split() for line in re.findall(r"^secateur \w+ wins.csv.*", PAGE, re.M))
    result = json.loads(run("-m", *solve, "--json", "--device", "cpu"))
    fewest = min(np.tril(wins[np.ix_(p, p)], -1).sum() for p in itertools.permutations(range(5)))
    assert (result["status"], result["objective"]) == ("optimal", fewest)
    assert (tmp_path / "order.png").stat().st_size
    assert "valid: complete and feasible; 10 stated figures agree" in run("-m", *verify)
    assert (
        run("-c", "import secateur as sc; print(sc.ranking([[0, 2], [1, 0]]).evaluate([0, 1]))")
        == "1\n"
    )
