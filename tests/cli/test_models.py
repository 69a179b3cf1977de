"""`--model`: a user's function reads the instance, and its errors show the user's lines."""

import json
import subprocess
import sys

import pytest

import secateur as sc
from secateur.cli.instance import InstanceOptions

MODEL = """
from typing import NamedTuple
import numpy as np
import secateur as sc
from beside_the_model import numbers_in

class Prices(NamedTuple):
    price: np.ndarray

def cost(data, order):
    return data.price[order[0]] - data.price[order[-1]]

def read(path):
    print("reading")
    return sc.Problem(sc.Permutation(4), data=Prices(numbers_in(path)), cost=cost)

def forgetful(path):
    read(path)

def misuse(path):
    return sc.Problem(4, cost=cost)
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "random.py").write_text(MODEL)  # it must not hide Python's own
    helper = "import numpy as np\ndef numbers_in(path):\n    return np.loadtxt(path, int)\n"
    (tmp_path / "models" / "beside_the_model.py").write_text(helper)
    (tmp_path / "prices.txt").write_text("5 9 2 7")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setenv("SECATEUR_COMPILE", "auto")
    yield
    sys.modules.pop("beside_the_model", None)


def command(*arguments):
    line = [sys.executable, "-m", "secateur", *arguments, "--model", "models/random.py:read"]
    return subprocess.run(line, capture_output=True, text=True)


def refusal(model, instance="prices.txt", **options):
    with pytest.raises(sc.InputError) as caught:
        InstanceOptions(instance, model, **options).read()
    return "\n".join([str(caught.value), *getattr(caught.value, "__notes__", ())])


def test_a_model_is_solved_resumed_and_verified():
    solve = "solve", "prices.txt", "--device", "cpu", "--checkpoint", "kept", "--json"
    result = json.loads(command(*solve, "--output", "order.csv").stdout)
    assert (result["status"], result["objective"]) == ("optimal", -7)
    assert result["problem"] == "prices.txt"
    assert "kept" in command(*solve).stderr
    assert "valid" in command("verify", "prices.txt", "order.csv").stdout


def test_an_error_shows_the_users_lines_and_no_others(tmp_path):
    (tmp_path / "prices.txt").write_text("five")
    done = command("verify", "prices.txt", "order.csv")
    _, error, *lines = done.stderr.splitlines()
    assert done.returncode == 2
    assert error.startswith("error: read cannot read prices.txt: ValueError")
    assert [line.partition(":")[0].strip() for line in lines] == [
        "models/random.py, line 15",
        "models/beside_the_model.py, line 3",
    ]
    assert lines[1].endswith("return np.loadtxt(path, int)")


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("models/random.py", "must be path.py:function"),
        ("absent.py:read", "absent.py"),
        ("models/random.py:reed", "has no function reed; it has cost, read, forgetful and misuse"),
        ("models/random.py:forgetful", "must return a Problem, but for prices.txt it returned not"),
        ("models/random.py:misuse", "line 21: return sc.Problem(4, cost=cost)"),
    ],
)
def test_a_model_that_cannot_be_used_is_refused(model, words):
    assert words in refusal(model)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("x = 1\ndef read(path:\n", "line 2: def read(path:"),
        ("import no_such_package", "line 1: import no_such_package"),
        ("import sys\nsys.exit(2)", "put a script under"),
    ],
)
def test_a_file_that_cannot_be_run_is_refused(tmp_path, source, words):
    (tmp_path / "broken.py").write_text(source)
    assert words in refusal("broken.py:read")


def test_options_of_built_in_problems_are_not_ignored():
    assert "--no-wait is for built-in" in refusal("models/random.py:read", no_wait=True)
