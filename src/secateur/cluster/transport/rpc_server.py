"""A worker's side of `DaskWorkers`: one more handler on Dask's server.

Calls are no Dask tasks. A task is rerun when its worker dies, waits for one of the worker's few
threads, and passes through the scheduler on its way out and back.
"""

import asyncio
import pickle
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cloudpickle

import secateur

OPERATION = "secateur"
_MOST_CALLS = 256  # under way at once; threads are made only as needed


class RemoteError(Exception):
    """The cause of an exception from a worker. It holds the traceback there."""


def software() -> str:
    """Name the versions that must agree, Python's included, as functions travel as bytecode."""
    return "secateur {} on Python {}.{}".format(secateur.__version__, *sys.version_info)


def greet(dask_worker: Any) -> tuple[str, str, str]:
    """Make a worker ready for calls. Returns its software, its identity and its name."""
    if OPERATION not in dask_worker.handlers:
        threads = ThreadPoolExecutor(_MOST_CALLS, "secateur")

        async def handle(identity: str, payload: bytes) -> dict[str, bytes] | None:
            if identity != dask_worker.id:  # meant for an earlier worker at this address
                return None
            loop = asyncio.get_running_loop()
            return {"payload": await loop.run_in_executor(threads, _carry_out, payload)}

        dask_worker.handlers[OPERATION] = handle
    return software(), dask_worker.id, str(dask_worker.name)


def outcome(payload: bytes) -> Any:
    """Return the value of the remote function, or raise its exception."""
    value, trace = pickle.loads(payload)
    if trace is None:
        return value
    try:
        error = pickle.loads(value)
    except Exception:
        error = RuntimeError(trace.splitlines()[-1])
    raise error from RemoteError(f"on the worker\n{trace}")


def _carry_out(payload: bytes) -> bytes:
    try:
        function, arguments = pickle.loads(payload)
        return bytes(cloudpickle.dumps((function(*arguments), None)))
    except BaseException as error:  # even SystemExit must not end a worker that others use
        try:
            pickled = cloudpickle.dumps(error) if isinstance(error, Exception) else b""
        except Exception:
            pickled = b""
        return pickle.dumps((pickled, traceback.format_exc().rstrip()))
