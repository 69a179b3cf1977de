"""Dask's scheduler and worker as we start them: TLS only, with no HTTP port, log or files."""

import contextlib
import logging
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

import dask
import distributed

from secateur.cluster.transport.keys import Keys
from secateur.cluster.transport.loop import Loop
from secateur.cluster.transport.network import LOOPBACK

_START_SECONDS, _CLOSE_SECONDS = 60.0, 2.0
# There are no tasks to profile, balance or spill, and a search keeps its own deadlines.
_SETTINGS: dict[str, Any] = {
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.system-monitor.interval": "60s",
    "distributed.admin.tick.interval": "1s",
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.scheduler.blocked-handlers": [],
    "distributed.scheduler.http.routes": [],
    "distributed.scheduler.idle-timeout": None,
    "distributed.scheduler.work-stealing": False,
    "distributed.scheduler.worker-ttl": None,
    "distributed.worker.blocked-handlers": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.lifetime.duration": None,
    "distributed.worker.profile.enabled": False,
}


@contextlib.contextmanager
def scheduler(host: str, keys: Keys) -> Iterator[str]:
    """Run a scheduler on a thread of this process. Gives its address."""
    with _silence(), contextlib.closing(Loop("secateur-scheduler")) as loop:
        server = loop.wait_for(_start(distributed.Scheduler, host, keys), _START_SECONDS)
        try:
            yield server.address
        finally:
            with contextlib.suppress(TimeoutError):
                loop.wait_for(server.close(), _CLOSE_SECONDS)
            loop.soon(server.stop)


async def work(address: str, host: str, keys: Keys, name: str, threads: int) -> None:
    """Run a Dask worker until the scheduler is gone."""
    with _silence():
        limits = {"nthreads": threads, "memory_limit": 0, "death_timeout": _START_SECONDS}
        start = _start(distributed.Worker, host, keys, scheduler_ip=address, name=name, **limits)
        server = await start
        await server.finished()


async def _start(kind: Any, host: str, keys: Keys, **settings: Any) -> Any:
    # Dask opens an HTTP port, without TLS, even when the dashboard is off.
    without_http = type(kind.__name__, (kind,), {"start_http_server": lambda *_, **__: None})
    with dask.config.set(_SETTINGS):
        # Its scratch folder is never used. Removed now, it is not left behind by a kill either.
        with tempfile.TemporaryDirectory(prefix="secateur-") as folder:
            with dask.config.set({"temporary-directory": folder}):
                server = without_http(
                    host=host,
                    port=0,
                    protocol="tls",
                    security=keys.security(),
                    dashboard=False,
                    dashboard_address=f"{LOOPBACK}:0",
                    **settings,
                )
            sys.path.remove(server.local_directory)
            server._workdir.release()
        return await server


@contextlib.contextmanager
def _silence() -> Iterator[None]:
    names = "distributed", "distributed.gc", "tornado.application"
    levels = {logger: logger.level for logger in map(logging.getLogger, names)}
    for logger in levels:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)
