"""Run the self-test, the main benchmarks and the GPU tests on one card, and write a report.

python benchmarks/card_report.py                 # an hour at most
python benchmarks/card_report.py --short         # under a minute

It needs the extra `test`, and uses the first visible card. Each step is a process with a time
limit, so the others go on after a crash or a hang. The report is written after each step, without
the names of the user, the host and their folders, or values from the environment.
"""

import argparse
import contextlib
import getpass
import importlib.metadata
import os
import platform
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from secateur import __version__
from secateur.common.errors import GpuError
from secateur.targets import rocm, vendors

ROOT = Path(__file__).resolve().parent.parent
SHORT_SECONDS, MOST_LINES = 55, 200
# A worker that crashes or hangs is replaced, and `short` tracebacks show no arguments.
PYTEST = "-m pytest -m gpu -q -n 1 --max-worker-restart 20 --timeout-method thread --tb short"


class Step(NamedTuple):
    name: str
    arguments: str
    """Those of Python."""
    seconds: float


class Outcome(NamedTuple):
    step: Step
    verdict: str
    seconds: float = 0
    output: str = ""


SELF_TEST = Step("self-test", "-m secateur devices --test", 300)
SHORT = (
    SELF_TEST,
    Step("a flow shop's proof", "benchmarks/flowshop.py proof 30 --device gpu", 60),
    Step("the maths library", f"{PYTEST} tests/targets/test_maths.py", 60),
)
BENCHMARKS = (
    Step("flow shops' proofs", "benchmarks/flowshop.py proof 21-30 --device gpu", 180),
    Step("flow shops' optima", "benchmarks/flowshop.py find 21-30 --device gpu", 180),
    Step("the proof of ta056", "benchmarks/flowshop.py proof 56 --device gpu", 300),
    Step("queens", "benchmarks/queens.py 17 18 19 --device gpu", 120),
    Step("a heuristic", "benchmarks/heuristics_flowshop.py 51 --seconds 5 --device gpu", 180),
    Step("tabu search", "benchmarks/perceptron.py --sizes 201x217 --flips 2 --on gpu", 120),
    Step("ant colonies", "-m secateur solve atsp-random:300 --method mmas --device gpu "
         "--time-limit 5", 120),
)  # fmt: skip


def tests():
    """Make a step of each file that may have tests for a card."""
    for file in sorted((ROOT / "tests").rglob("test_*.py")):
        if re.search(r"mark\.gpu|\b(GPU|COMPILED|EVERY)\b", file.read_text(encoding="utf-8")):
            yield Step(name := str(file.relative_to(ROOT)), f"{PYTEST} {name}", 600)


def perform(step, seconds):
    """Run a step in a group of processes of its own, and end all of those."""
    if seconds < 1:
        return Outcome(step, "not run, for lack of time")
    began, first = time.monotonic(), vendors.own_cards()[0][:1]
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            [sys.executable, "-u", *step.arguments.split()],
            cwd=ROOT,
            env=os.environ | (vendors.confinement(first) if first else {}),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            verdict = verdict_on(step, process.wait(seconds))
        except subprocess.TimeoutExpired:
            verdict = "FAILED: out of time"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            with contextlib.suppress(subprocess.TimeoutExpired):  # a driver may hold on to it
                process.wait(2)
        output.seek(0)
        said = output.read().decode(errors="replace")
    if verdict == "passed" and PYTEST in step.arguments and not re.search(r"\d passed", said):
        verdict = "skipped"
    return Outcome(step, verdict, time.monotonic() - began, said)


def verdict_on(step, status):
    if status == 0 or (status == 5 and PYTEST in step.arguments):  # 5: no test was selected
        return "passed"
    return f"FAILED: signal {-status}" if status < 0 else f"FAILED: status {status}"


def versions():
    """List the software. The self-test's output has the hardware, and the version of its driver."""
    found = {"secateur": __version__, "system": platform.platform()}
    found["Python"] = platform.python_version()
    found |= {name: importlib.metadata.version(name) for name in ("numpy", "numba", "llvmlite")}
    with contextlib.suppress(OSError):
        found["commit"] = first_line("git", "-C", ROOT, "describe", "--always", "--dirty")
    with contextlib.suppress(GpuError):
        found["linker"] = first_line(rocm.linker(), "--version").partition(" (")[0]
    release = Path(os.environ.get("ROCM_PATH") or "/opt/rocm", ".info/version")
    modules = {name: Path("/sys/module", name, "version") for name in ("amdgpu", "nvidia")}
    for name, file in ({"ROCm": release} | modules).items():
        with contextlib.suppress(OSError):
            found[name] = file.read_text().strip()
    return {name: version for name, version in found.items() if version}


def first_line(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.partition("\n")[0]


def anonymous(text):
    """Take out what tells who ran it, and where."""
    text = re.sub(r"environ\(\{.*", "environ(...)", text)
    # A plain word, such as the name of a virtual environment, is no secret and may be ours too.
    values = [v for v in os.environ.values() if len(v) >= 8 and not re.fullmatch("[a-z]+", v)]
    hidden = dict.fromkeys(values, "<hidden>")
    hidden |= {os.path.expanduser("~"): "~", sys.prefix: "<python>", str(ROOT): "."}
    hidden[sys.base_prefix] = "<python>"
    for private in sorted(hidden.keys() - {"/", "/usr"}, key=len, reverse=True):
        text = text.replace(private, hidden[private])
    names = {platform.node(): "<host>", platform.node().partition(".")[0]: "<host>"}
    with contextlib.suppress(KeyError, OSError):  # a container's user may have no name
        names[getpass.getuser()] = "<user>"
    for name in filter(None, names):
        text = re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", names[name], text)
    return text


def report(software, outcomes):
    lines = ["# secateur on one card", "", "| Software | Version |", "|---|---|"]
    lines += [f"| {name} | {anonymous(version)} |" for name, version in software.items()]
    lines += ["", "| Step | Outcome | Seconds |", "|---|---|---|"]
    lines += [f"| {each.step.name} | {each.verdict} | {each.seconds:.0f} |" for each in outcomes]
    for each in (each for each in outcomes if each.output):
        said = anonymous(each.output).splitlines()
        if len(said) > MOST_LINES:
            said[MOST_LINES // 2 : -MOST_LINES // 2] = ["..."]
        lines += ["", f"## {each.step.name}", "", "````text", f"$ python {each.step.arguments}"]
        lines += [*said, "````"]
    return "\n".join(lines) + "\n"


def run(steps, seconds, file):
    """Perform the steps within so many seconds, and return whether none has failed or been left."""
    deadline, software = time.monotonic() + seconds, versions()
    outcomes = [Outcome(step, "not run") for step in steps]
    file.write_text(report(software, outcomes), encoding="utf-8")
    for index, step in enumerate(steps):
        outcomes[index] = perform(step, min(step.seconds, deadline - time.monotonic()))
        print(f"{step.name}: {outcomes[index].verdict}", flush=True)
        file.write_text(report(software, outcomes), encoding="utf-8")
    return all(each.verdict in ("passed", "skipped") for each in outcomes)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--output", type=Path, default=Path("card-report.md"))
    parser.add_argument("--short", action="store_true", help="three steps, in under a minute")
    parser.add_argument("--minutes", type=float, help="the most that all steps may take")
    options = parser.parse_args()
    steps = SHORT if options.short else (SELF_TEST, *BENCHMARKS, *tests())
    seconds = 60 * options.minutes if options.minutes else SHORT_SECONDS if options.short else 3600
    for ending in signal.SIGTERM, signal.SIGHUP:
        signal.signal(ending, signal.default_int_handler)
    try:
        is_well = run(steps, seconds, options.output)
    except KeyboardInterrupt:
        is_well = False
    except OSError as error:
        parser.error(str(error))
    print(f"the report is in {options.output}")
    sys.exit(not is_well)


if __name__ == "__main__":
    main()
