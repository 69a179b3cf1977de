"""What the two kinds of session have in common. A session is a search's part on one Dask worker."""

import threading
import time
from collections import deque
from collections.abc import Callable

from secateur.runtime.monitor import Monitor


class SessionMonitor(Monitor):
    """Keeps the devices' notices for the next reply, and notes when the coordinator last called."""

    def __init__(self) -> None:
        super().__init__()
        self._notices: deque[str] = deque()
        self.heard_at = time.monotonic()

    @property
    def silence(self) -> float:
        """The seconds since the coordinator last called. After many, it may be dead."""
        return time.monotonic() - self.heard_at

    def notice(self, text: str) -> None:
        self._notices.append(text)

    def take_notices(self) -> tuple[str, ...]:
        return tuple(self._notices.popleft() for _ in range(len(self._notices)))

    def watch(self, stays_open: Callable[[], bool], close: Callable[[], None]) -> None:
        """Release the devices once the session ends, whatever becomes of the coordinator.

        A thread calls `stays_open`, which should wait a while, until that returns False.
        """

        def run() -> None:
            while stays_open():
                pass
            close()
            self.meter.close()

        threading.Thread(target=run, name="secateur-session", daemon=True).start()
