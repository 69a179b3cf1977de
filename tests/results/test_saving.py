"""No file of the user's is harmed, and none of ours passes for newer than it is."""

import errno
import os
import pty
import signal
import subprocess
import sys

import pytest
from made_results import knapsack, own, qap, result_of, roads, shop

import secateur as sc
from secateur.cli.delivery import Delivery


def failing(number):
    def fail(*arguments, **options):
        raise OSError(number, os.strerror(number))

    return fail


def keep(result, file):
    (result.plot if file.suffix in (".png", ".svg") else result.write)(file)


@pytest.mark.parametrize(
    ("problem", "solution", "suffixes"),
    [
        (shop(), [0, 1, 2], "csv json png svg"),
        (roads(), [0, 1, 2, 3], "csv tour"),
        (qap(), [1, 2, 0], "csv sln"),
        (knapsack(), [0] * knapsack().space.size, "csv"),
        (sc.queens(4), [1, 3, 0, 2], "csv"),
        (own(sc.Binary(2)), [1, 0], "csv"),
        (own(sc.Permutation(2)), [1, 0], "csv"),
    ],
)
def test_an_empty_file_and_one_of_ours_are_replaced(tmp_path, problem, solution, suffixes):
    for suffix in suffixes.split():
        file = tmp_path / f"a.{suffix}"
        file.touch()
        for _ in range(2):
            keep(result_of(problem, solution), file)
        assert file.stat().st_size


def test_a_printed_result_is_ours_too(tmp_path):
    result = result_of(shop(), [0, 1, 2])
    (tmp_path / "a.json").write_text(result.to_json())
    result.write(tmp_path / "a.json")


@pytest.mark.parametrize(
    ("problem", "name", "content"),
    [
        (shop(), "a.csv", b"job,Saw,Paint\nDoor,1,2\n"),
        (roads(), "a.csv", b"\xef\xbb\xbfposition,city,leg,total,city_index,my notes\r\n"),
        (shop(), "a.json", b'{"status": "draft"}'),
        (shop(), "a.json", b"secateur checkpoint 1\n{}"),
        (roads(), "a.tour", b"NAME : a.opt.tour\nCOMMENT : Optimal tour\nTYPE : TOUR\n"),
        (qap(), "a.sln", b"Microsoft Visual Studio Solution File\n"),
        (qap(), "a.sln", b" 3  42\n 2 3 1\n"),
        (shop(), "a.png", b"\x89PNG\r\n\x1a\ntEXtSoftware\0Matplotlib"),
        (shop(), "a.svg", b"<?xml?><svg><text>secateur</text></svg>"),
    ],
)
def test_any_other_file_is_refused_and_left_alone(tmp_path, problem, name, content):
    file = tmp_path / name
    file.write_bytes(content)
    names = (None, str(file)) if file.suffix in (".png", ".svg") else (str(file), None)
    with pytest.raises(sc.InputError, match="not secateur's"):
        Delivery(False, *names).check(problem, [], None)
    with pytest.raises(sc.InputError, match="not secateur's"):
        keep(result_of(problem, range(problem.space.size)), file)
    assert file.read_bytes() == content


def test_an_older_plan_does_not_pass_for_that_of_a_run_without_a_solution(tmp_path, capsys):
    file = tmp_path / "a.csv"
    result_of(shop(), [0, 1, 2]).write(file)
    older = file.read_bytes()
    assert not Delivery(False, str(file), None).deliver(result_of(shop(), None), print)
    assert "error: there is no solution" in capsys.readouterr().err
    assert file.read_bytes() == older


def test_a_file_that_is_a_mount_point_is_refused_before_the_search(tmp_path, monkeypatch):
    (file := tmp_path / "a.json").touch()
    monkeypatch.setattr(os, "link", failing(errno.EXDEV))
    with pytest.raises(sc.InputError, match="mount its folder"):
        Delivery(False, str(file), None).check(shop(), [], None)
    with pytest.raises(sc.InputError, match="mount its folder"):
        sc.solve(shop(), checkpoint=file, device="cpu")


def test_a_terminal_that_closes_does_not_cost_the_plan(tmp_path):
    file, (screen, terminal) = tmp_path / "a.csv", pty.openpty()
    command = [sys.executable, "-m", "secateur", "solve", "ta023", "--device", "cpu"]
    command += ["--threads", "1", "--time-limit", "100", "--output", file]
    with subprocess.Popen(
        command,
        stdout=terminal,
        stderr=terminal,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        while b" best 2" not in os.read(screen, 4096):
            pass
        os.close(screen)
        process.send_signal(signal.SIGHUP)
    assert len(file.read_bytes().splitlines()) == 1 + 20 * 20
