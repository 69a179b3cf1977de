"""The command, as a process."""

import json
import os
import re
import signal
import subprocess
import sys

import numpy as np
import oracles
import pytest

import secateur as sc

COMMAND = [sys.executable, "-m", "secateur"]
NO_GPU = {**os.environ, "CUDA_VISIBLE_DEVICES": "", "TERM": "xterm"}


def run(*arguments):
    return subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, env=NO_GPU)


def start(*arguments, stderr=subprocess.PIPE, **variables):
    command = [*COMMAND, "solve", "--json", "--device", "cpu", "--method", "exact", *arguments]
    env = {**NO_GPU, **variables}
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True, env=env)


def test_a_proof_is_printed_and_what_was_read_is_said():
    done = run("solve", "ta001")
    assert done.returncode == 0
    assert re.match(r"status +optimal \(proved\)\nobjective +1278\n", done.stdout)
    assert done.stderr.startswith("ta001: flow shop, 20 jobs x 5 machines\n")


def test_json_is_alone_on_standard_output():
    done = run("solve", "ta001", "--json", "--quiet", "--interval", "0:1", "--threads", "3")
    result = json.loads(done.stdout)
    assert (result["status"], result["labels"]) == ("feasible", list(range(1, 21)))
    assert (result["workers"][0]["explorers"], done.stderr) == (3, "")


def test_a_start_is_read_from_a_result_or_a_list_and_never_worsened(tmp_path):
    best = run("solve", "ta001", "--json").stdout
    for name, text in (("a.json", best), ("b.txt", " ".join(map(str, json.loads(best)["labels"])))):
        (tmp_path / name).write_text(text)
        done = run("solve", "ta001", "--json", "--time-limit", "0", "--initial", tmp_path / name)
        assert json.loads(done.stdout)["solution"] == json.loads(best)["solution"]
    (tmp_path / "c.txt").write_text("1 2\n2")
    assert (
        "line 2: '2' comes twice" in run("solve", "ta001", "--initial", tmp_path / "c.txt").stderr
    )


def test_all_optima_are_counted_and_listed(tmp_path):
    times = oracles.random_table(6, 4, 1, 3)
    np.savetxt(tmp_path / "shop", times, "%d", header="6 4", comments="")
    costs = oracles.all_makespans(times)
    optima = [list(order) for order, cost in costs.items() if cost == min(costs.values())]
    result = json.loads(run("solve", tmp_path / "shop", "--json", "--keep", "720").stdout)
    assert (result["count"], result["solutions"]) == (len(optima), optima)


def test_a_signal_while_the_instance_is_read_ends_the_command(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with start(tmp_path / "pipe") as process, open(tmp_path / "pipe", "w"):
        process.terminate()
        assert process.wait() == 143


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "neither a file"),
        (["ta001", "--device", "gpu"], "cannot use gpu: .*(install|check).* cpu"),
        (["ta001", "--method", "guess"], "auto, exact"),
        (["ta001", "--bound", "tight"], "one-machine, johnson, both"),
        (["ta001", "--cutoff", "low"], "cutoff must be a number"),
        (["ta001", "--interval", "5"], "like 0:5040"),
        (["atsp-coin:5", "--start", "2", "--end", "2", "--open"], "cannot end where it starts"),
        (["ta001", "--threads", "two"], "--threads"),
    ],
)
def test_bad_input_gives_one_message_and_status_2(arguments, message):
    done = run("solve", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert re.search(message, done.stderr)
    assert "Traceback" not in done.stderr


def test_help_does_not_wait_for_numpy():
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "solve", "--help"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "--start CITY" in done.stdout
    assert "numpy" not in done.stderr


def test_devices_says_what_is_usable_and_why_not():
    assert re.match(r"cpu +usable: .*\ngpu +not usable: .+\ncache ", run("devices").stdout)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_prints_the_best_schedule_and_a_true_bound(number):
    with start("ta023", "--threads", "1") as process:
        line = next(line for line in process.stderr if re.search(r"bound \d", line))
        process.send_signal(number)
        result = json.loads(process.communicate()[0])
    assert re.match(r"[\d.]+ s  best \d+  bound \d+  gap [\d.]+%  .* nodes/s", line)
    assert process.returncode == 128 + number
    assert (result["status"], result["stop_reason"]) == ("feasible", "interrupted")
    assert result["bound"] <= 2326 <= result["objective"]
    assert result["objective"] == oracles.makespan(sc.read("ta023").data.times, result["solution"])


def test_a_cold_start_says_that_it_compiles_and_can_be_interrupted(tmp_path):
    with start("ta001", SECATEUR_CACHE=str(tmp_path)) as process:
        assert any("compiling" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        result = json.loads(process.communicate()[0])
    assert (process.returncode, result["stop_reason"], result["nodes"]) == (130, "interrupted", 0)


def test_a_terminal_gets_one_live_line_with_a_marked_estimate():
    pty = pytest.importorskip("pty")
    screen, terminal = pty.openpty()
    with start("ta023", "--threads", "1", stderr=terminal) as process:
        shown = ""
        while not re.search(r"est\. <?\d+% done", shown):
            shown += os.read(screen, 4096).decode()
        process.terminate()
    os.close(screen)
    os.close(terminal)
    live = shown[shown.index(" s  best") :]
    assert "\r\x1b[K" in live
    assert "\n" not in live
