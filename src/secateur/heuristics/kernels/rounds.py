"""The kernels of walkers. A round is: decide, mend the summary, try some moves.

A walker that is alone does all three, many rounds a call. With a team, they are three kernels that
a GPU takes from its queue, with no word to the host; CPU threads run the same in `threads`.
Where a walker fits a GPU's fast memory, `replicas` runs many rounds of its team in one kernel.
"""

from typing import Any

from secateur.heuristics.kernels import parts
from secateur.heuristics.kernels.layout import (
    BAR,
    CHUNK,
    FRESH,
    OFFERS,
    POLICY,
    ROUNDS,
    SEND_BEST,
    SEND_RANDOM,
    STAY,
    STOP,
    TARGET,
    TEAM,
    UNTIL,
    WalkerMemory,
)
from secateur.heuristics.kernels.move_evaluation import write_trial
from secateur.model.scale import INFEASIBLE, WORST
from secateur.targets.capture import hooks
from secateur.targets.primitives import (
    atomic_add,
    atomic_load,
    atomic_min,
    is_least_nearby,
    private,
    thread_count,
    thread_index,
    unpack,
)


def walk(packed: Any, arrays: WalkerMemory, first: int) -> None:
    """Rounds of one walker a thread."""
    data, index, control = unpack(packed), first + thread_index(), arrays.control
    if index >= len(arrays.walkers):
        return
    w, memory, scratch_area = arrays.walkers[index], arrays.memories[index], arrays.scratches[index]
    trial, scratch, chunk = (
        private(scratch_area.trial),
        private(scratch_area.scratch),
        control[CHUNK],
    )
    for _ in range(control[ROUNDS]):
        if not decide(data, w, memory, control):
            break
        if hooks.asks and w.rank < w.count:
            begin_mending(w)
            for part in range(hooks.parts if w.mending != FRESH else 0):
                hooks.update_summary(data, w, part, scratch)
            stop = min(w.count, w.rank + chunk)
            cost, rank = hooks.scan(data, w, memory, (w.rank, stop, 1), trial, scratch)
            hear(w, cost, rank, stop)
        if hooks.on_cpu and atomic_load(control, STOP):
            break
    own_stats(arrays, index)


def run_leaders(packed: Any, arrays: WalkerMemory) -> None:
    """`lead` for each walker."""
    data = unpack(packed)
    if thread_index() < len(arrays.walkers):
        lead(data, arrays, thread_index())


def run_summary_updates(packed: Any, arrays: WalkerMemory) -> None:
    """`update_summary` for each thread of each team."""
    data = unpack(packed)
    if thread_index() < len(arrays.scratches):
        update_summary(data, arrays, thread_index(), thread_index())


def run_teams(packed: Any, arrays: WalkerMemory) -> None:
    """Likewise `answer`."""
    data = unpack(packed)
    if thread_index() < len(arrays.scratches):
        answer(data, arrays, thread_index(), thread_index())


def lead(data: Any, arrays: WalkerMemory, index: int) -> bool:
    """Collect the team's answer, and give it its next work. False if the walker rests."""
    w, memory, control = arrays.walkers[index], arrays.memories[index], arrays.control
    first = index * control[TEAM]
    scratch_area = arrays.scratches[first]
    if w.is_out and hooks.in_terms:
        ranks = w.rank, w.rank + 1, 1
        cost, rank = hooks.scan(data, w, memory, ranks, scratch_area.trial, scratch_area.scratch)
        hear(w, cost, rank, w.rank + 1)
    elif w.is_out:
        cost, rank = _best_offer(arrays.offers[first : first + w.shared[OFFERS]], w.wants_first)
        hear(w, cost, rank, min(w.count, w.rank + reach(w, control)))

    is_active = decide(data, w, memory, control)
    w.is_out, w.mending = is_active and w.rank < w.count, FRESH
    w.shared[BAR], w.shared[OFFERS] = WORST, 0
    if w.is_out and hooks.in_terms:
        number = parts.number_at(w.lowest, w.span, w.offset, w.salt, w.rank)
        w.shared[OFFERS] = write_trial(data, w, number, scratch_area.trial)
        w.age = w.age if w.kind == STAY else FRESH
    elif w.is_out:
        begin_mending(w)
        if hooks.parts == 1 and w.mending != FRESH:
            hooks.update_summary(data, w, 0, scratch_area.scratch)
    own_stats(arrays, index)
    return is_active


def update_summary(data: Any, arrays: WalkerMemory, seat: int, thread: int) -> None:
    """One member's parts of a summary. Seats are numbered through all teams."""
    team = arrays.control[TEAM]
    w = arrays.walkers[seat // team]
    if w.mending != FRESH:
        scratch = private(arrays.scratches[thread].scratch)
        for part in range(seat % team, hooks.parts, team):
            hooks.update_summary(data, w, part, scratch)


def answer(data: Any, arrays: WalkerMemory, seat: int, thread: int) -> None:
    """One member's moves, or its parts of a sum."""
    team, scratch_area = arrays.control[TEAM], arrays.scratches[thread]
    index, member = seat // team, seat % team
    w, scratch = arrays.walkers[index], private(scratch_area.scratch)
    if not w.is_out:
        return
    if hooks.in_terms:
        trial = arrays.scratches[index * team].trial
        for part in range(member, len(w.sums), team):
            is_move = w.shared[OFFERS] != 0
            w.sums[part] = hooks.part(data, trial, part, scratch) if is_move else INFEASIBLE
        return
    ranks = w.rank + member, min(w.count, w.rank + reach(w, arrays.control)), team
    cost, rank = hooks.scan(
        data, w, arrays.memories[index], ranks, private(scratch_area.trial), scratch
    )
    merit = WORST if rank < 0 else rank if w.wants_first else cost
    if is_least_nearby(merit, rank) and rank >= 0 and merit <= atomic_min(w.shared, BAR, merit):
        offer = arrays.offers[index * team + atomic_add(w.shared, OFFERS, 1)]
        offer.cost, offer.rank = cost, rank


def migrate(arrays: WalkerMemory) -> None:
    """Write each walker's migrant to its post, or take in the one that is there."""
    index, policy = thread_index(), arrays.control[POLICY]
    while index < len(arrays.walkers):
        w, memory, migrant = arrays.walkers[index], arrays.memories[index], arrays.migrants[index]
        if policy in (SEND_BEST, SEND_RANDOM):
            hooks.emigrate(w, memory, migrant, policy == SEND_BEST)
        elif migrant.cost < WORST:
            hooks.immigrate(w, memory, migrant, policy)
        own_stats(arrays, index)
        index += thread_count()


def decide(data: Any, w: Any, memory: Any, control: Any) -> bool:
    """Let the method act once its question is answered. False if the walker rests instead."""
    if w.iterations >= control[UNTIL] or w.best_cost <= control[TARGET]:
        return False
    if w.rank >= w.count:
        hooks.decide(data, w, memory)
    return True


def begin_mending(w: Any) -> None:
    """A summary is mended only once a question needs it."""
    w.mending = FRESH
    if w.kind != STAY:
        w.mending, w.age = w.age, FRESH


def reach(w: Any, control: Any) -> int:
    """The moves of a team's round. A search for the first widens as it fails."""
    most = control[TEAM] * control[CHUNK]
    return int(min(most, max(control[TEAM], w.rank)) if w.wants_first else most)


def _best_offer(offers: Any, wants_first: int) -> tuple[int, int]:
    cost, rank = WORST, -1
    for place in range(len(offers)):
        offer = offers[place]
        is_tie = wants_first or offer.cost == cost
        if rank < 0 or (offer.rank < rank if is_tie else offer.cost < cost):
            cost, rank = offer.cost, offer.rank
    return cost, rank


def hear(w: Any, cost: int, rank: int, stop: int) -> None:
    """Take in what the moves up to a rank have given."""
    w.rank = w.count if rank >= 0 and w.wants_first else stop
    if rank >= 0:
        w.found, w.chosen = cost, rank
    if w.kind == STAY:
        w.cost = w.found
        parts.note_best(w)


def own_stats(arrays: WalkerMemory, index: int) -> None:
    """Tell the host how a walker stands."""
    w, told = arrays.walkers[index], arrays.stats[index]
    told.cost, told.iterations, told.improved_at = w.best_cost, w.iterations, w.improved_at
    if w.is_out and w.kind == STAY and w.iterations >= arrays.control[UNTIL]:
        told.iterations -= 1  # it does not rest before it has heard a cost that may be its best
