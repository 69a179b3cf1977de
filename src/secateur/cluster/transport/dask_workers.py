"""The workers of a Dask cluster, and calls to one of them at a time.

The scheduler says who is there. Calls go straight to a worker, or through the scheduler if the
worker cannot be reached from here, as behind a tunnel, or only without TLS.
"""

import asyncio
import collections
import contextlib
import functools
import pickle
import re
import threading
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, TypeVar

import cloudpickle

from secateur.cluster.transport import privacy, rpc_server
from secateur.cluster.transport.loop import Loop
from secateur.common.errors import BreakdownError

T = TypeVar("T")
REACH_SECONDS = 4.0  # for the scheduler's first answer
_POLL = 0.2  # seconds between requests to the scheduler
_LONGEST_NAME = 24


class Lost(BreakdownError):  # noqa: N818 (reads as `except Lost`)
    """A worker or the scheduler has died or left. A call may have run wholly, partly or not."""


@dataclass(frozen=True)
class Member:
    """One life of one worker. One that restarts or is reached again is a new member."""

    address: str
    name: str
    """A short name, which no other member of this cluster has had."""
    threads: int
    """How many a search may use there."""


class Connection:
    """A pool of connections, one for each request under way. Use it on one event loop only.

    Dask's own pool would make calls queue beyond 512 connections, and wait for a frozen peer when
    it is closed.
    """

    def __init__(self, address: str, credentials: Mapping[str, Any]) -> None:
        self._address, self._credentials = address, credentials
        self._idle: list[Any] = []
        self._is_closed = False

    async def request(self, **message: Any) -> Any:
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


@dataclass(eq=False)
class _Link:
    """The member, the connection and the calls under way for one address."""

    member: Member | None = None
    identity: str = ""
    connection: Connection | None = None
    """None while calls go through the scheduler."""
    tasks: set[asyncio.Task[Any]] = field(default_factory=set)

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)
        return task


class DaskWorkers:
    """A cluster's workers, as `connect` gives them. Any thread may use it, and only `close` waits.

    It has connections and a thread of its own, so it leaves a user's client as it was. Callbacks of
    its futures run on that thread, and must be brief.

    Attributes
    ----------
    failure
        None until the scheduler is gone, or the last worker of a cluster that nobody can join.
    """

    def __init__(
        self,
        address: str,
        credentials: Mapping[str, Any],
        threads: int | None = None,
        refuse: Callable[[str], object] = lambda reason: None,
        patience: float = REACH_SECONDS,
    ) -> None:
        """Connect, or raise `OSError` after `patience`. `refuse` is told who is left out."""
        self.failure: Exception | None = None
        self._address, self._credentials = address, credentials
        self._threads, self._refuse = threads, refuse
        self._is_complete = False

        self._lock = threading.Lock()  # so that no call slips in behind `close`
        self._is_closed = False
        self._members: dict[Member, _Link] = {}  # changed under the lock, by the loop alone

        # Only the event loop's thread uses the rest.
        self._scheduler = Connection(address, credentials)
        self._links: dict[str, _Link] = {}
        self._ungreeted: set[_Link] = set()
        self._names: collections.Counter[str] = collections.Counter()
        self._hurry = asyncio.Event()
        self._loop = Loop("secateur-dask")
        try:
            self._loop.wait_for(self._begin(), patience)
        except BaseException:
            self.close()
            raise

    def members(self) -> list[Member]:
        """The live workers, in the order in which they joined. A frozen one counts as live."""
        with self._lock:
            return list(self._members)

    def call(self, member: Member, function: Callable[..., T], *arguments: Any) -> Future[T]:
        """Run `function(*arguments)` on that worker, at most once, on any of its threads.

        The arguments are copied before this returns. The future fails with `Lost` if the worker
        dies or leaves, and stays pending while it is frozen. `cancel` succeeds until the future is
        done: a function that has begun runs on, and its result is dropped.
        """
        future: Future[T] = Future()
        try:
            payload = cloudpickle.dumps((function, arguments))
        except Exception as error:
            future.set_exception(error)
            return future
        with self._lock:
            if not self._is_closed:
                self._loop.soon(self._send, member, payload, future)
                return future
        future.set_exception(_lost(member))
        return future

    @property
    def is_greeting(self) -> bool:
        """Whether the scheduler lists a worker that has been neither admitted nor refused."""
        return bool(self._ungreeted)

    def refresh(self) -> None:
        """Ask the scheduler for its workers now, rather than at the next poll."""
        self._loop.soon(self._hurry.set)

    def expect_no_more(self) -> None:
        """From now on, losing the last member is a `failure`."""
        self._is_complete = True

    def close(self) -> None:
        """Fail the calls under way with `Lost`, and hang up. The cluster itself goes on."""
        with self._lock:
            self._is_closed = True
        self._loop.soon(self._hang_up)
        self._loop.close()

    async def _begin(self) -> None:
        await self._poll()
        self._watching = asyncio.create_task(self._watch())

    async def _watch(self) -> None:
        # Asked for rather than subscribed to: a scheduler keeps only one subscriber to its workers'
        # status, and that is the user's cluster object.
        try:
            while self._members or not self._is_complete:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_POLL):
                        await self._hurry.wait()
                self._hurry.clear()
                await self._poll()
            self.failure = Lost("every worker of the cluster has died")
        except Exception:
            self.failure = Lost(f"the Dask scheduler at {self._address} is gone")
        finally:
            self._hang_up()

    async def _poll(self) -> None:
        present = await self._scheduler.request(op="ncores")
        if not isinstance(present, dict):
            raise OSError("what answers there is no scheduler")
        for address in self._links.keys() - present.keys():
            self._drop(address)
        for address, threads in present.items():
            if address not in self._links and not self._is_closed:
                link = self._links[address] = _Link()
                self._ungreeted.add(link)
                link.start(self._admit(address, self._threads or threads, link))

    async def _admit(self, address: str, threads: int, link: _Link) -> None:
        ours = rpc_server.software()
        try:
            reply = await self._relay(address, op="run", function=pickle.dumps(rpc_server.greet))
            theirs, identity, name = reply["result"]
        except OSError:
            self._drop(address)  # the next poll tries again
            return
        except Exception as error:
            theirs = f"no usable secateur ({type(error).__name__}: {error})"
        if theirs == ours:
            link.identity, link.member = identity, Member(address, self._named(name), threads)
            with self._lock:
                self._members[link.member] = link
        else:
            self._refuse(f"the worker at {address} has {theirs}, and needs {ours}")
        self._ungreeted.discard(link)
        if link.member is not None and privacy.may_call(address):
            connection = Connection(address, self._credentials)
            with contextlib.suppress(Exception):
                # Seen from here, the address may be that of something else.
                if (await connection.request(op="identity"))["id"] == link.identity:
                    link.connection = connection
            if link.connection is None:
                connection.close()

    def _named(self, name: str) -> str:
        """Make a short, unique name from Dask's, which is the address unless somebody gave one."""
        name = re.sub(r"[^\w.:-]", "-", name.rpartition("://")[2])[-_LONGEST_NAME:]
        name = f"worker-{name}" if name.isdigit() else name
        self._names[name] += 1
        return name if self._names[name] == 1 else f"{name}#{self._names[name]}"

    async def _relay(self, address: str, **message: Any) -> Any:
        replies = await self._scheduler.request(
            op="broadcast", msg=message, workers=[address], on_error="return_pickle"
        )
        if isinstance(replies[address], bytes):
            raise pickle.loads(replies[address])
        return replies[address]

    def _send(self, member: Member, payload: bytes, future: Future[Any]) -> None:
        link = self._members.get(member)
        if link is None or future.cancelled():
            if future.set_running_or_notify_cancel():
                future.set_exception(_lost(member))
            return
        task = link.start(self._exchange(member, link, payload))
        task.add_done_callback(lambda task: _settle(future, task, member))
        future.add_done_callback(
            lambda done: self._loop.soon(task.cancel) if done.cancelled() else None
        )

    async def _exchange(self, member: Member, link: _Link, payload: bytes) -> Any:
        message = {"op": rpc_server.OPERATION, "identity": link.identity, "payload": payload}
        try:
            relay = functools.partial(self._relay, member.address)
            send = link.connection.request if link.connection else relay
            reply = (await send(**message))["payload"]
        except Exception as error:
            if member in self._members:
                self._drop(member.address)  # if it lives, it comes back as a new member
            raise _lost(member) from error
        return rpc_server.outcome(reply)

    def _drop(self, address: str) -> None:
        link = self._links.pop(address)
        self._ungreeted.discard(link)
        if link.member is not None:
            with self._lock:
                del self._members[link.member]
        for task in link.tasks:
            task.cancel()
        if link.connection is not None:
            link.connection.close()

    def _hang_up(self) -> None:
        for address in list(self._links):
            self._drop(address)
        self._scheduler.close()


def _lost(member: Member) -> Lost:
    return Lost(f"the worker {member.name} has died or left")


def _settle(future: Future[Any], task: asyncio.Task[Any], member: Member) -> None:
    error = _lost(member) if task.cancelled() else task.exception()
    if future.set_running_or_notify_cancel():
        if error is None:
            future.set_result(task.result())
        else:
            future.set_exception(error)
