"""Handing the runs of a study to free slots, and saving each as it ends."""

import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait

from secateur.cluster.transport.dask_workers import Lost
from secateur.cluster.transport.shipping import pack
from secateur.studies.design import Design, Key
from secateur.studies.folder import Folder
from secateur.studies.pools import Pool, Slot
from secateur.studies.records import Record
from secateur.studies.timing import Order, Outcome

_LOOK = 0.2  # seconds between looks for workers that have joined
_MOST_LOSSES = 3  # of workers under one run, which may be what kills them


def run_all(keys: Sequence[Key], design: Design, pool: Pool, folder: Folder) -> Iterator[Record]:
    """Do these runs, and yield each once it is saved. The first that fails ends them all."""
    waiting, losses = deque(keys), Counter[Key]()
    busy: dict[Future[Outcome], tuple[Slot, Key]] = {}
    crowded: set[Key] = set()  # runs that have had another on their host
    while waiting or busy:
        taken = {slot for slot, _ in busy.values()}
        for slot in [slot for slot in pool.slots() if slot not in taken][: len(waiting)]:
            key = waiting.popleft()
            if others := [run for other, run in busy.values() if other.host == slot.host]:
                crowded.update([key, *others])
            order = Order((key.instance, key.method), pack(design.request(key)))
            busy[slot.start(order)] = slot, key
        if not busy:
            time.sleep(_LOOK)
        done = wait(busy, _LOOK, FIRST_COMPLETED).done
        for future in sorted(done, key=lambda future: future.exception() is not None):
            _, key = busy.pop(future)
            error = future.exception()
            if error is None:
                yield folder.keep(key, *future.result(), is_alone=key not in crowded)
            elif isinstance(error, Lost) and losses[key] < _MOST_LOSSES:
                losses[key] += 1
                waiting.appendleft(key)
            else:
                error.args = (f"{key}: {error}",)
                raise error
