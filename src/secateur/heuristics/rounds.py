"""The kernels of walkers. A round is: decide, mend the summary, try some moves.

A walker that is alone does all three, many rounds a call. With a team, they are three kernels that
a GPU takes from its queue, with no word to the host; CPU threads run the same in `threads`.
Where a walker fits a GPU's fast memory, `replicas` runs many rounds of its team in one kernel.
"""

from typing import Any

from secateur.heuristics import parts
from secateur.heuristics.answers import write_trial
from secateur.heuristics.layout import (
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
    Bank,
)
from secateur.model.scale import INFEASIBLE, WORST
from secateur.targets.capture import model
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


def walk(packed: Any, bank: Bank, first: int) -> None:
    """Rounds of one walker a thread."""
    data, index, control = unpack(packed), first + thread_index(), bank.control
    if index >= len(bank.walkers):
        return
    w, memory, desk = bank.walkers[index], bank.memories[index], bank.desks[index]
    trial, scratch, chunk = private(desk.trial), private(desk.scratch), control[CHUNK]
    for _ in range(control[ROUNDS]):
        if not decide(data, w, memory, control):
            break
        if model.asks and w.rank < w.count:
            begin_mending(w)
            for part in range(model.parts if w.mending != FRESH else 0):
                model.mend(data, w, part, scratch)
            stop = min(w.count, w.rank + chunk)
            cost, rank = model.scan(data, w, memory, (w.rank, stop, 1), trial, scratch)
            hear(w, cost, rank, stop)
        if model.on_cpu and atomic_load(control, STOP):
            break
    mark(bank, index)


def run_leaders(packed: Any, bank: Bank) -> None:
    """`lead` for each walker."""
    data = unpack(packed)
    if thread_index() < len(bank.walkers):
        lead(data, bank, thread_index())


def run_menders(packed: Any, bank: Bank) -> None:
    """`mend` for each thread of each team."""
    data = unpack(packed)
    if thread_index() < len(bank.desks):
        mend(data, bank, thread_index(), thread_index())


def run_teams(packed: Any, bank: Bank) -> None:
    """Likewise `answer`."""
    data = unpack(packed)
    if thread_index() < len(bank.desks):
        answer(data, bank, thread_index(), thread_index())


def lead(data: Any, bank: Bank, index: int) -> bool:
    """Collect the team's answer, and give it its next work. False if the walker rests."""
    w, memory, control = bank.walkers[index], bank.memories[index], bank.control
    first = index * control[TEAM]
    desk = bank.desks[first]
    if w.is_out and model.in_terms:
        ranks = w.rank, w.rank + 1, 1
        cost, rank = model.scan(data, w, memory, ranks, desk.trial, desk.scratch)
        hear(w, cost, rank, w.rank + 1)
    elif w.is_out:
        cost, rank = _best_offer(bank.offers[first : first + w.shared[OFFERS]], w.wants_first)
        hear(w, cost, rank, min(w.count, w.rank + reach(w, control)))

    is_active = decide(data, w, memory, control)
    w.is_out, w.mending = is_active and w.rank < w.count, FRESH
    w.shared[BAR], w.shared[OFFERS] = WORST, 0
    if w.is_out and model.in_terms:
        number = parts.number_at(w.lowest, w.span, w.offset, w.salt, w.rank)
        w.shared[OFFERS] = write_trial(data, w, number, desk.trial)
        w.age = w.age if w.kind == STAY else FRESH
    elif w.is_out:
        begin_mending(w)
        if model.parts == 1 and w.mending != FRESH:
            model.mend(data, w, 0, desk.scratch)
    mark(bank, index)
    return is_active


def mend(data: Any, bank: Bank, seat: int, thread: int) -> None:
    """One member's parts of a summary. Seats are numbered through all teams."""
    team = bank.control[TEAM]
    w = bank.walkers[seat // team]
    if w.mending != FRESH:
        scratch = private(bank.desks[thread].scratch)
        for part in range(seat % team, model.parts, team):
            model.mend(data, w, part, scratch)


def answer(data: Any, bank: Bank, seat: int, thread: int) -> None:
    """One member's moves, or its parts of a sum."""
    team, desk = bank.control[TEAM], bank.desks[thread]
    index, member = seat // team, seat % team
    w, scratch = bank.walkers[index], private(desk.scratch)
    if not w.is_out:
        return
    if model.in_terms:
        trial = bank.desks[index * team].trial
        for part in range(member, len(w.sums), team):
            is_move = w.shared[OFFERS] != 0
            w.sums[part] = model.part(data, trial, part, scratch) if is_move else INFEASIBLE
        return
    ranks = w.rank + member, min(w.count, w.rank + reach(w, bank.control)), team
    cost, rank = model.scan(data, w, bank.memories[index], ranks, private(desk.trial), scratch)
    merit = WORST if rank < 0 else rank if w.wants_first else cost
    if is_least_nearby(merit, rank) and rank >= 0 and merit <= atomic_min(w.shared, BAR, merit):
        offer = bank.offers[index * team + atomic_add(w.shared, OFFERS, 1)]
        offer.cost, offer.rank = cost, rank


def migrate(bank: Bank) -> None:
    """Write each walker's migrant to its post, or take in the one that is there."""
    index, policy = thread_index(), bank.control[POLICY]
    while index < len(bank.walkers):
        w, memory, post = bank.walkers[index], bank.memories[index], bank.posts[index]
        if policy in (SEND_BEST, SEND_RANDOM):
            model.emigrate(w, memory, post, policy == SEND_BEST)
        elif post.cost < WORST:
            model.immigrate(w, memory, post, policy)
        mark(bank, index)
        index += thread_count()


def decide(data: Any, w: Any, memory: Any, control: Any) -> bool:
    """Let the method act once its question is answered. False if the walker rests instead."""
    if w.iterations >= control[UNTIL] or w.best_cost <= control[TARGET]:
        return False
    if w.rank >= w.count:
        model.decide(data, w, memory)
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


def mark(bank: Bank, index: int) -> None:
    """Tell the host how a walker stands."""
    w, told = bank.walkers[index], bank.marks[index]
    told.cost, told.iterations, told.improved_at = w.best_cost, w.iterations, w.improved_at
    if w.is_out and w.kind == STAY and w.iterations >= bank.control[UNTIL]:
        told.iterations -= 1  # it does not rest before it has heard a cost that may be its best
