"""Run one proof with a checkpoint, and kill it at random moments: `killed.py FILE CUTOFF KILLS`.

Each run is a fork of this process, so that Python and the compiled code are loaded only once.
"""

import os
import random
import signal
import sys
import time
from pathlib import Path

import secateur as sc

path, cutoff, kills = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
problem, chance = sc.read("ta028"), random.Random(cutoff)
options = {"device": "cpu", "cutoff": cutoff, "checkpoint": path, "checkpoint_interval": 0.002}
sc.solve(problem, "exact", device="cpu", cutoff=cutoff, time_limit=0)


def stamp():
    return path.stat().st_mtime_ns if path.exists() else None


for _ in range(kills):
    before, threads = stamp(), chance.randint(1, 3)
    if (child := os.fork()) == 0:
        sc.solve(problem, "exact", threads=threads, **options)
        time.sleep(60)
        os._exit(0)
    patience = time.monotonic() + 60
    while stamp() == before and time.monotonic() < patience:
        time.sleep(0.001)
    time.sleep(chance.uniform(0, 0.02))
    os.kill(child, signal.SIGKILL)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
