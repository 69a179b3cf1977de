"""Requests to one of Dask's servers, over connections that stay open."""

from collections.abc import Mapping
from typing import Any


class Connection:
    """Each request under way has a connection to itself. Use it on one event loop only.

    Dask's own pool would make calls queue beyond 512 connections, and wait for a frozen peer when
    it is closed.
    """

    def __init__(self, address: str, credentials: Mapping[str, Any]) -> None:
        self._address, self._credentials = address, credentials
        self._idle: list[Any] = []
        self._is_closed = False

    async def ask(self, **message: Any) -> Any:
        """Send a message once and await the reply. Raises `OSError` if the connection fails."""
        from distributed.comm import connect
        from distributed.core import send_recv

        comm = self._idle.pop() if self._idle else await connect(self._address, **self._credentials)
        try:
            reply = await send_recv(comm, **message)
        except BaseException:
            comm.abort()
            raise
        self._idle.append(comm)
        if self._is_closed:
            self.close()
        return reply

    def close(self) -> None:
        """Drop every connection as soon as it is idle."""
        self._is_closed = True
        while self._idle:
            self._idle.pop().abort()
