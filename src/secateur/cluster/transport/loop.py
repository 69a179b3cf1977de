"""An event loop on a thread of its own, as Dask's parts are asynchronous and a search is not."""

import asyncio
import contextlib
import threading
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")
_PATIENCE = 5.0  # seconds for cancelled tasks to end


class Loop:
    """An event loop that runs until it is closed. Any other thread may call its methods."""

    def __init__(self, name: str) -> None:
        self._loop, self._closing = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def wait_for(self, work: Coroutine[Any, Any, T], seconds: float) -> T:
        """Run `work` on the loop and return its result, or raise `TimeoutError`."""
        limited = asyncio.wait_for(work, seconds)
        return asyncio.run_coroutine_threadsafe(limited, self._loop).result()

    def soon(self, function: Callable[..., object], *arguments: Any) -> None:
        """Have the loop call `function`, unless it has ended."""
        with contextlib.suppress(RuntimeError):
            self._loop.call_soon_threadsafe(function, *arguments)

    def close(self) -> None:
        """Cancel all tasks."""
        self.soon(self._closing.set)
        if threading.current_thread() is not self._thread:
            self._thread.join(_PATIENCE)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._closing.wait())
