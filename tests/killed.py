"""Run one proof with a checkpoint, and kill it at random moments: `killed.py FILE KILLS WHAT`.

WHAT is a cutoff for ta028, or else `states`, for a problem that each run searches in another way.
Each run is a fork of this process, so that Python and the compiled code are loaded only once.
"""

import os
import random
import signal
import sys
import time
from pathlib import Path

from state_models import punctuality

import secateur as sc

path, kills, what = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
chance = random.Random(what)
if what == "states":
    problem, methods, cutoff = punctuality(0, 22), ["beam", "auto", "beam", "exact"], None
else:
    problem, methods, cutoff = sc.read("ta028"), ["exact"], int(what)
options = {"device": "cpu", "cutoff": cutoff, "checkpoint": path, "checkpoint_interval": 0.002}
for method in methods:
    sc.solve(problem, method, device="cpu", cutoff=cutoff, time_limit=0)


def stamp():
    return path.stat().st_mtime_ns if path.exists() else None


for kill in range(kills):
    before, threads = stamp(), chance.randint(1, 3)
    if (child := os.fork()) == 0:
        sc.solve(problem, methods[kill % len(methods)], threads=threads, **options)
        time.sleep(60)
        os._exit(0)
    patience = time.monotonic() + 60
    while stamp() == before and time.monotonic() < patience:
        time.sleep(0.001)
    time.sleep(chance.uniform(0, 0.02))
    os.kill(child, signal.SIGKILL)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
