"""Tests of benchmarks/card_report.py, with steps that need no card."""

import getpass
import platform
import runpy
import types
from pathlib import Path

from clusters import is_running, wait_until

ROOT = Path(__file__).parents[2]
script = types.SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks" / "card_report.py")))


def steps(folder, seconds=60, **programs):
    for name, program in programs.items():
        (folder / f"{name}.py").write_text(f"import os, platform, time\n{program}")
    return [script.Step(name, str(folder / f"{name}.py"), seconds) for name in programs]


def test_it_goes_on_after_a_failure_a_crash_and_a_hang(tmp_path):
    hang = f"os.fork() or open({str(tmp_path / 'child')!r}, 'w').write(str(os.getpid()))"
    given = [
        *steps(tmp_path, fails="exit(3)", crashes="os.kill(os.getpid(), 9)"),
        *steps(tmp_path, 2, hangs=f"{hang}; time.sleep(999)"),
        *steps(tmp_path, passes="print('all is well')"),
    ]
    assert not script.run(given, 200, file := tmp_path / "report.md")
    for said in (
        *("| fails | FAILED: status 3 |", "| crashes | FAILED: signal 9 |", "| numba | 0."),
        *("| hangs | FAILED: out of time |", "| passes | passed |", "\nall is well\n"),
    ):
        assert said in file.read_text()
    if (tmp_path / "child").exists():
        wait_until(lambda: not is_running(int((tmp_path / "child").read_text())))
    assert script.run(given[-1:], 200, file)
    assert not script.run(given[-1:], 0, file)
    assert "| passes | not run, for lack of time |" in file.read_text()


def test_it_names_no_user_host_or_folder_and_shows_no_environment(monkeypatch):
    monkeypatch.setattr(getpass, "getuser", lambda: "ada")
    monkeypatch.setattr(platform, "node", lambda: "n17.lab.example")
    monkeypatch.setenv("HOME", "/users/ada")
    monkeypatch.setenv("TOKEN", "s3cret-token")
    said = f"/users/ada/.cache /tmp/pytest-of-ada n17/gpu:0 s3cret-token adaptive {ROOT}/src"
    assert script.anonymous(said + " environ({'A': 'b'})") == (
        "~/.cache /tmp/pytest-of-<user> <host>/gpu:0 <hidden> adaptive ./src environ(...)"
    )


def test_its_steps_name_files_that_exist_and_every_test_that_is_marked():
    every = [*script.SHORT, *script.BENCHMARKS, *script.tests()]
    named = {word for step in every for word in step.arguments.split() if word.endswith(".py")}
    assert all((ROOT / name).is_file() for name in named)
    assert {"tests/exact/test_gpu.py", "tests/exact/test_proofs.py"} < named
