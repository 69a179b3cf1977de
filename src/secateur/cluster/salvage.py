"""Working out what lost sites still owed, on a thread of its own, since it may have to compile."""

import queue
from contextlib import ExitStack, closing

from secateur.cluster.post import Post
from secateur.cluster.proof import ClusterProof
from secateur.cluster.subtraction import subtract
from secateur.exact.parcel import Parcel
from secateur.exact.task import Task
from secateur.runtime.stepper import Stepper
from secateur.targets.device import Notify


class Salvager:
    """`run` takes the thread."""

    def __init__(self, task: Task, ledger: ClusterProof, notify: Notify) -> None:
        self._task, self._ledger, self._notify = task, ledger, notify
        self._posts: queue.SimpleQueue[Post | None] = queue.SimpleQueue()
        self._stepper: Stepper | None = None
        self._devices = ExitStack()
        self.pending: set[Post] = set()

    def submit(self, post: Post) -> None:
        """Have a lost site's lease restored."""
        self.pending.add(post)
        self._posts.put(post)

    def close(self) -> None:
        """Let `run` return, leaving undone what it has not begun."""
        self.pending.clear()
        self._posts.put(None)

    def run(self) -> None:
        """Until closed."""
        with self._devices:
            while (post := self._posts.get()) in self.pending:
                assert post is not None
                assert post.lease is not None
                gifts = Parcel.join(self._task.space, post.lease.gifts)
                rest = subtract(post.lease.base, gifts, self._expand)
                with self._ledger.coordinating() as coordinator:
                    if post in self.pending:
                        coordinator.restore(post, rest)
                self.pending.discard(post)
                self._ledger.wake()

    def _expand(self, singles: Parcel) -> tuple[Parcel, int]:
        if self._stepper is None:
            self._stepper = self._devices.enter_context(closing(Stepper(self._task, self._notify)))
        return self._stepper.expand(singles, self._ledger.limit)
