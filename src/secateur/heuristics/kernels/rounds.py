"""The kernels of walkers. In a round a walker decides, updates its summary and tries some moves.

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
    """Run rounds of one walker on each thread."""
    data, index, control = unpack(packed), first + thread_index(), arrays.control
    if index >= len(arrays.walkers):
        return
    w, memory, own = arrays.walkers[index], arrays.memories[index], arrays.scratches[index]
    trial, scratch, chunk = private(own.trial), private(own.scratch), control[CHUNK]
    for _ in range(control[ROUNDS]):
        if not decide(data, w, memory, control):
            break
        if hooks.scans and w.rank < w.count:
            begin_update(w)
            for part in range(hooks.parts if w.updating != FRESH else 0):
                hooks.update_summary(data, w, part, scratch)
            stop = min(w.count, w.rank + chunk)
            cost, rank = hooks.scan(data, w, memory, (w.rank, stop, 1), trial, scratch)
            take_result(w, cost, rank, stop)
        if hooks.on_cpu and atomic_load(control, STOP):
            break
    write_stats(arrays, index)


def run_leaders(packed: Any, arrays: WalkerMemory) -> None:
    """Run `lead` for each walker."""
    data = unpack(packed)
    if thread_index() < len(arrays.walkers):
        lead(data, arrays, thread_index())


def run_summary_updates(packed: Any, arrays: WalkerMemory) -> None:
    """Run `update_summary` on each thread of each team."""
    data = unpack(packed)
    if thread_index() < len(arrays.scratches):
        update_summary(data, arrays, thread_index(), thread_index())


def run_teams(packed: Any, arrays: WalkerMemory) -> None:
    """Run `evaluate` on each thread of each team."""
    data = unpack(packed)
    if thread_index() < len(arrays.scratches):
        evaluate(data, arrays, thread_index(), thread_index())


def lead(data: Any, arrays: WalkerMemory, index: int) -> bool:
    """Collect the team's result, and give it its next work. Return False if the walker rests."""
    w, memory, control = arrays.walkers[index], arrays.memories[index], arrays.control
    first = index * control[TEAM]
    own = arrays.scratches[first]
    if w.is_out and hooks.in_terms:
        ranks = w.rank, w.rank + 1, 1
        cost, rank = hooks.scan(data, w, memory, ranks, own.trial, own.scratch)
        take_result(w, cost, rank, w.rank + 1)
    elif w.is_out:
        cost, rank = _best_offer(arrays.offers[first : first + w.shared[OFFERS]], w.wants_first)
        take_result(w, cost, rank, min(w.count, w.rank + reach(w, control)))

    is_active = decide(data, w, memory, control)
    w.is_out, w.updating = is_active and w.rank < w.count, FRESH
    w.shared[BAR], w.shared[OFFERS] = WORST, 0
    if w.is_out and hooks.in_terms:
        number = parts.number_at(w.lowest, w.span, w.offset, w.salt, w.rank)
        w.shared[OFFERS] = write_trial(data, w, number, own.trial)
        w.age = w.age if w.kind == STAY else FRESH
    elif w.is_out:
        begin_update(w)
        if hooks.parts == 1 and w.updating != FRESH:
            hooks.update_summary(data, w, 0, own.scratch)
    write_stats(arrays, index)
    return is_active


def update_summary(data: Any, arrays: WalkerMemory, seat: int, thread: int) -> None:
    """Update one member's parts of a summary. A seat is a member's number among all teams."""
    team = arrays.control[TEAM]
    w = arrays.walkers[seat // team]
    if w.updating != FRESH:
        scratch = private(arrays.scratches[thread].scratch)
        for part in range(seat % team, hooks.parts, team):
            hooks.update_summary(data, w, part, scratch)


def evaluate(data: Any, arrays: WalkerMemory, seat: int, thread: int) -> None:
    """Evaluate one member's moves, or its parts of a sum."""
    team, own = arrays.control[TEAM], arrays.scratches[thread]
    index, member = seat // team, seat % team
    w, scratch = arrays.walkers[index], private(own.scratch)
    if not w.is_out:
        return
    if hooks.in_terms:
        trial = arrays.scratches[index * team].trial
        for part in range(member, len(w.sums), team):
            is_move = w.shared[OFFERS] != 0
            w.sums[part] = hooks.part(data, trial, part, scratch) if is_move else INFEASIBLE
        return
    ranks = w.rank + member, min(w.count, w.rank + reach(w, arrays.control)), team
    cost, rank = hooks.scan(data, w, arrays.memories[index], ranks, private(own.trial), scratch)
    merit = WORST if rank < 0 else rank if w.wants_first else cost
    if is_least_nearby(merit, rank) and rank >= 0 and merit <= atomic_min(w.shared, BAR, merit):
        offer = arrays.offers[index * team + atomic_add(w.shared, OFFERS, 1)]
        offer.cost, offer.rank = cost, rank


def migrate(arrays: WalkerMemory) -> None:
    """Write each walker's emigrant to `arrays.migrants`, or take in the migrant that is there."""
    index, policy = thread_index(), arrays.control[POLICY]
    while index < len(arrays.walkers):
        w, memory, migrant = arrays.walkers[index], arrays.memories[index], arrays.migrants[index]
        if policy in (SEND_BEST, SEND_RANDOM):
            hooks.emigrate(w, memory, migrant, policy == SEND_BEST)
        elif migrant.cost < WORST:
            hooks.immigrate(w, memory, migrant, policy)
        write_stats(arrays, index)
        index += thread_count()


def decide(data: Any, w: Any, memory: Any, control: Any) -> bool:
    """Let the method act once its request is done. Return False if the walker rests instead."""
    if w.iterations >= control[UNTIL] or w.best_cost <= control[TARGET]:
        return False
    if w.rank >= w.count:
        hooks.decide(data, w, memory)
    return True


def begin_update(w: Any) -> None:
    """Note how far the summary must be updated. That is put off until a request needs it."""
    w.updating = FRESH
    if w.kind != STAY:
        w.updating, w.age = w.age, FRESH


def reach(w: Any, control: Any) -> int:
    """Return the number of moves in a team's round. A search for the first widens as it fails."""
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


def take_result(w: Any, cost: int, rank: int, stop: int) -> None:
    """Record the result of the moves up to rank `stop`."""
    w.rank = w.count if rank >= 0 and w.wants_first else stop
    if rank >= 0:
        w.found, w.chosen = cost, rank
    if w.kind == STAY:
        w.cost = w.found
        parts.note_best(w)


def write_stats(arrays: WalkerMemory, index: int) -> None:
    """Write a walker's statistics where the host reads them."""
    w, stats = arrays.walkers[index], arrays.stats[index]
    stats.cost, stats.iterations, stats.improved_at = w.best_cost, w.iterations, w.improved_at
    if w.is_out and w.kind == STAY and w.iterations >= arrays.control[UNTIL]:
        stats.iterations -= 1  # it does not rest before it has got a cost that may be its best
