"""A real Dask scheduler and workers on 127.0.0.1, as processes that tests may kill and freeze.

All are forked from one process that has imported Dask and secateur, so each costs little. They end
with the process of the tests.
"""

import contextlib
import functools
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

HOST = "127.0.0.1"
PATIENCE = 90  # seconds; only a failing test waits so long


def wait_until(condition, seconds=PATIENCE):
    """Poll `condition()`, and return its first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def listening(pid):
    """The host and port of each socket on which a process listens."""
    sockets = psutil.Process(pid).net_connections("tcp")
    return {tuple(each.laddr) for each in sockets if each.status == psutil.CONN_LISTEN}


@dataclass(frozen=True)
class Server:
    """A scheduler or a worker. `Member.address` is a worker's `address`."""

    process: psutil.Process  # which signals nothing else that has come to have the same id
    address: str

    @property
    def pid(self):
        return self.process.pid

    def kill(self):
        with contextlib.suppress(psutil.NoSuchProcess):
            self.process.kill()
        wait_until(lambda: not is_running(self.pid))

    def freeze(self):
        self.process.suspend()
        wait_until(lambda: self.process.status() == psutil.STATUS_STOPPED)

    def thaw(self):
        self.process.resume()


class Cluster:
    """A scheduler and its workers. Use it in a `with`, and give its `address` to secateur."""

    def __init__(self, workers=0, threads=1):
        self._folder, self.workers = tempfile.mkdtemp(prefix="cluster-"), []
        self.scheduler = self._start()
        self.address = self.scheduler.address
        for _ in range(workers):
            self.add(threads)

    def add(self, threads=1, **options):
        """Start a worker, and return it once the scheduler knows it.

        Options are `name`, `port`, `contact_address`, `env`, and the `version` of secateur that it
        claims. It can import the modules in tests/ only if `sees_tests` is true. With `is_daemon`
        it may have no children, like one under a nanny.
        """
        self.workers.append(self._start(scheduler_ip=self.address, nthreads=threads, **options))
        return self.workers[-1]

    def close(self):
        for server in [*self.workers, self.scheduler]:
            server.kill()
        shutil.rmtree(self._folder, ignore_errors=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _start(self, env=(), **options):
        order = {"env": {**os.environ, **dict(env), "DASK_TEMPORARY_DIRECTORY": self._folder}}
        with _ordering:
            forker = _fork_server()
            forker.stdin.write(json.dumps(order | options).encode() + b"\n")
            assert select.select([forker.stdout], [], [], PATIENCE)[0], "no server started"
            pid, address = json.loads(forker.stdout.readline())
        assert pid, address
        return Server(psutil.Process(pid), address)


_ordering = threading.Lock()


@functools.cache
def _fork_server():
    return subprocess.Popen(
        [sys.executable, "-P", __file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},  # no threads before a fork
        bufsize=0,
        start_new_session=True,
    )


def _fork_on_demand():
    import gc
    import logging

    import dask
    import distributed.http.health
    import distributed.versions

    import secateur.solver.run  # noqa: F401

    logging.disable()
    dask.config.set(
        {
            "distributed.admin.system-monitor.interval": "60s",
            "distributed.admin.tick.interval": "1s",
            "distributed.scheduler.http.routes": ["distributed.http.health"],
            "distributed.worker.http.routes": ["distributed.http.health"],
            "distributed.worker.profile.enabled": False,
        }
    )
    distributed.versions.get_versions()
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        for line in sys.stdin:
            if os.fork() == 0:
                _be_server(**json.loads(line))
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)  # its own group: itself and what it has forked


def _be_server(env, version=None, sees_tests=False, is_daemon=False, port=0, **options):
    import asyncio
    import multiprocessing

    import dask
    import distributed

    import secateur

    async def serve():
        kind = distributed.Scheduler
        if "scheduler_ip" in options:
            kind = functools.partial(distributed.Worker, memory_limit=0, death_timeout=PATIENCE)
        server = await kind(
            host=HOST,
            port=port,
            protocol="tcp",
            dashboard=False,
            dashboard_address=f"{HOST}:0",
            **options,
        )
        report(os.getpid(), options.get("contact_address", server.address))
        await server.finished()

    def report(*message):
        os.write(answers, json.dumps(message).encode() + b"\n")
        os.close(answers)

    answers = os.dup(1)
    try:
        os.dup2(2, 1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.environ.clear()
        os.environ.update(env)
        dask.config.set({"temporary-directory": env["DASK_TEMPORARY_DIRECTORY"]})
        secateur.__version__ = version or secateur.__version__
        sys.path += [str(Path(__file__).parent)] * sees_tests
        multiprocessing.current_process().daemon = is_daemon
        asyncio.run(serve())
    except Exception as error:
        report(0, repr(error))
    finally:
        os._exit(0)


if __name__ == "__main__":
    _fork_on_demand()
