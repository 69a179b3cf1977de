"""A bidirectional beam search for a schedule below a target makespan, run one node at a time.

The idea and the guide are those of Libralesso, Focke, Secardin and Jost (2020). A node fixes its
next job at the end where fewer survive the one-machine bound. Of all survivors at a depth, the beam
keeps those whose machines have been idle for the least share of their time, at both ends.

Times are float32 here, so that the loops over a block of jobs become vectors. Large ones are
rounded by that: the caller costs the schedule, and nothing here is a proof.
"""

from typing import Any

import numpy as np

from secateur import bitset, lanes
from secateur.problems.flowshop.data import Shop
from secateur.toolkit import WORST
from secateur.toolkit.kernels import as_integer, random, record, zeros_like

MEMORY = 16 << 20  # bytes, about, for each walk
BLOCK = 32  # jobs
SEARCHING, FOUND, DIED = range(3)

_FRONT, _BACK = range(2)
_EDGE, _IDLE = range(2)  # when a machine is done with an end's jobs, and how long it has waited
# A child is its parent, its job and its end, in 32 bits. A candidate has its score above those.
_PARENT, _JOB = 12, 0x7FF
_RULED_OUT = 2**31 - 1
_SCORES, _ROOMS = np.float32(2**30), np.float32(2**19)  # as integers, their sums are vectors too
_ZERO = np.float32(0)


def memory_type(jobs: int, machines: int) -> np.dtype[Any]:
    """Return the record type of the widest beam that fits `MEMORY`.

    Nodes alternate between the two halves of its arrays, by depth.
    """
    blocks = -(-jobs // BLOCK)
    slots = blocks * BLOCK
    most = min(max(MEMORY // (4 * jobs + 2 * slots + 32 * machines + 24), 1), 1 << 19)
    return record(
        **dict.fromkeys(("width", "depth", "count", "done", "is_complete"), np.int64),
        candidates=np.int64,  # for the next depth
        threshold=np.int64,  # a score that is too high for one
        active=np.int64,  # slots. A job gives up its own once every node has fixed it
        target=np.float32,
        softening=np.float32,  # added to an edge before dividing by it
        block=(BLOCK, np.float32),  # only its shape is used
        loads=(machines, np.float32),
        rests=((2, machines), np.float32),
        times=((blocks, machines, BLOCK), np.float32),
        job_in=(slots, np.int16),
        slot_of=(jobs, np.int16),
        wanted=(slots, np.uint8),  # free in some node of this depth
        bounds=((2, slots), np.float32),
        scores=(BLOCK, np.int32),
        queue=(2 * most + slots, np.int64),
        children=((jobs + 1, most), np.int32),  # what each node of each depth is
        ends=((2 * most, 2, 2, machines), np.float32),  # [node, end, edge or idle, its machine]
        free=((2 * most, slots), np.uint8),
    )


def widest(beam: Any) -> int:
    """Return the largest number of nodes at one depth that the memory has room for."""
    return len(beam.free) // 2


def begin(shop: Shop, beam: Any, width: int, target: int, softening: float) -> None:
    """Start a search at the empty schedule."""
    jobs, machines = shop.times.shape
    beam.width, beam.target, beam.softening, beam.is_complete = width, target, softening, 1
    beam.depth, beam.count, beam.done, beam.active = 0, 1, 0, jobs
    beam.candidates, beam.threshold = 0, _RULED_OUT
    for slot in range(len(beam.job_in)):
        beam.job_in[slot], beam.free[0, slot], beam.wanted[slot] = slot, slot < jobs, 1
    for job in range(jobs):
        beam.slot_of[job] = job
    for k in range(machines):
        load = 0
        for job in range(jobs):
            beam.times[job // BLOCK, k, job % BLOCK] = shop.times[job, k]
            load += shop.times[job, k]
        beam.loads[k] = load
        for end in range(2):
            beam.ends[0, end, _EDGE, k] = beam.ends[0, end, _IDLE, k] = 0


def advance(beam: Any) -> int:
    """Expand a node. `is_complete` stays set for as long as no survivor is left out."""
    node = (beam.depth & 1) * widest(beam) + beam.done
    ends, free = beam.ends[np.uint64(node)], beam.free[np.uint64(node)]
    if beam.depth > 0:
        _make(beam, ends, free)
    end = _bound(beam, ends, free)
    if end >= 0:
        _score(beam, ends, end)
    beam.done += 1
    return _go_deeper(beam) if beam.done == beam.count else SEARCHING


def write_schedule(beam: Any, order: np.ndarray) -> None:
    """Write the schedule that was found to `order`."""
    jobs, node, front = len(beam.slot_of), 0, 0
    path = beam.queue
    for depth in range(jobs, 0, -1):
        path[depth - 1] = beam.children[depth, node]
        node = path[depth - 1] >> _PARENT
    for depth in range(jobs):
        is_front = path[depth] & 1 == _FRONT
        order[front if is_front else jobs - 1 - depth + front] = path[depth] >> 1 & _JOB
        front += is_front


def _later(one: np.float32, other: np.float32) -> np.float32:
    return one if one > other else other


def _machine(beam: Any, end: int, k: int) -> np.uint64:
    """Return the `k`th machine from an end. The back is the front of the mirrored shop."""
    return np.uint64(k if end == _FRONT else len(beam.loads) - 1 - k)


def _make(beam: Any, ends: np.ndarray, free: np.ndarray) -> None:
    child = int(beam.children[beam.depth, beam.done])
    parent = np.uint64((~beam.depth & 1) * widest(beam) + (child >> _PARENT))
    end, slot = child & 1, np.uint16(beam.slot_of[child >> 1 & _JOB])
    before, inherited, wanted = beam.ends[parent], beam.free[parent], beam.wanted
    for each in range((beam.active + BLOCK - 1) & -BLOCK):
        free[each] = inherited[each]
        wanted[each] |= inherited[each]
    free[slot] = 0
    times, time = beam.times[slot // BLOCK], _ZERO
    for k in range(len(beam.loads)):
        start = _later(time, before[end, _EDGE, k])
        time = start + times[_machine(beam, end, k), slot % BLOCK]
        ends[end, _IDLE, k] = before[end, _IDLE, k] + (start - before[end, _EDGE, k])
        ends[end, _EDGE, k] = time
    for part in range(2):
        for k in range(len(beam.loads)):
            ends[1 - end, part, k] = before[1 - end, part, k]


def _bound(beam: Any, ends: np.ndarray, free: np.ndarray) -> int:
    """Bound every job at both ends. Return the end to go on at, or -1 if one has no survivor."""
    machines, target, rests = len(beam.loads), beam.target, beam.rests
    for k in range(machines):
        mirror = machines - 1 - k
        least = beam.loads[k] + ends[_FRONT, _IDLE, k] + ends[_BACK, _IDLE, mirror]
        rests[_FRONT, k] = least - ends[_FRONT, _EDGE, k]
        rests[_BACK, mirror] = least - ends[_BACK, _EDGE, mirror]
    chosen, least_rank, scale = -1, WORST, _ROOMS / target
    for end in range(2):
        survivors, room, bounds = np.int32(0), np.int32(0), beam.bounds[end]
        for block in range((beam.active + BLOCK - 1) // BLOCK):
            time, bound = zeros_like(beam.block), zeros_like(beam.block)
            for k in range(machines):
                edge, rest = ends[end, _EDGE, k], rests[end, k]
                durations = beam.times[block, _machine(beam, end, k)]
                for lane in range(BLOCK):
                    start = _later(time[lane], edge)
                    bound[lane] = _later(bound[lane], start + rest)
                    time[lane] = start + durations[lane]
            for lane in range(BLOCK):
                survives = (bound[lane] < target) & (free[block * BLOCK + lane] != 0)
                bound[lane] = bound[lane] if survives else target
                room = np.int32(room + np.int32((target - bound[lane]) * scale))
                survivors = np.int32(survivors + survives)
            for lane in range(BLOCK):
                bounds[block * BLOCK + lane] = bound[lane]
        rank = as_integer(survivors) << 32 | as_integer(room)
        chosen, least_rank = end if rank < least_rank else chosen, min(rank, least_rank)
    return chosen if least_rank > 0 else -1


def _score(beam: Any, ends: np.ndarray, end: int) -> None:
    """Queue the survivors that may be among the best. Whole schedules go by their makespans."""
    machines, softening, target = len(beam.loads), beam.softening, beam.target
    other, bounds, scores = np.int32(0), beam.bounds[end], beam.scores
    is_last = beam.depth == len(beam.slot_of) - 1
    for_share = _ZERO if is_last else _SCORES / np.float32(2 * machines)
    for_bound = _SCORES / target if is_last else _ZERO
    for k in range(machines):
        edge, idle = ends[1 - end, _EDGE, k], ends[1 - end, _IDLE, k]
        unused = _ZERO if edge > 0 else softening  # an end without a job counts as all idle
        other = np.int32(other + np.int32((idle + unused) / (edge + softening) * for_share))
    for block in range((beam.active + BLOCK - 1) // BLOCK):
        time, share = zeros_like(beam.block), zeros_like(beam.block)
        for k in range(machines):
            edge = ends[end, _EDGE, k]
            busy, durations = edge - ends[end, _IDLE, k], beam.times[block, _machine(beam, end, k)]
            for lane in range(BLOCK):
                start = _later(time[lane], edge)
                time[lane] = start + durations[lane]
                share[lane] += (start - busy) / (time[lane] + softening)
        for lane in range(BLOCK):
            time[lane] = bounds[block * BLOCK + lane]
        for lane in range(BLOCK):
            score = np.int32(other + np.int32(share[lane] * for_share + time[lane] * for_bound))
            scores[lane] = score if time[lane] < target else np.int32(_RULED_OUT)
        promising = lanes.load(scores, 0, BLOCK) < beam.threshold
        while promising:
            lane = bitset.trailing_zeros(promising)
            promising &= promising - np.uint64(1)
            child = beam.done << _PARENT | int(beam.job_in[block * BLOCK + lane]) << 1 | end
            beam.queue[np.uint64(beam.candidates)] = int(scores[lane]) << 32 | child
            beam.candidates += 1
    if beam.candidates >= 2 * beam.width:
        _thin_out(beam, beam.width)


def _thin_out(beam: Any, kept: int) -> None:
    """Keep the `kept` best candidates, by quickselect. No two are equal."""
    queue, low, high = beam.queue, 0, beam.candidates - 1
    while low < high:
        at, place = low + random.scramble(queue[high]) % (high - low + 1), low
        pivot, queue[at] = queue[at], queue[high]
        for index in range(low, high):
            candidate = queue[np.uint64(index)]
            queue[np.uint64(index)] = queue[np.uint64(place)]
            queue[np.uint64(place)] = candidate
            place += candidate < pivot
        queue[high], queue[place] = queue[place], pivot
        low, high = (place + 1 if place < kept else low), (place - 1 if place >= kept - 1 else high)
    beam.candidates, beam.threshold, beam.is_complete = kept, queue[kept - 1] >> 32, 0


def _go_deeper(beam: Any) -> int:
    is_last = beam.depth == len(beam.slot_of) - 1
    kept = 1 if is_last else beam.width
    if beam.candidates > kept:
        _thin_out(beam, kept)
    _drop_fixed_jobs(beam)
    beam.depth, beam.count, beam.done = beam.depth + 1, beam.candidates, 0
    for index in range(beam.count):
        beam.children[beam.depth, index] = beam.queue[index] & _RULED_OUT
    beam.candidates, beam.threshold = 0, _RULED_OUT
    return DIED if beam.count == 0 else FOUND if is_last else SEARCHING


def _drop_fixed_jobs(beam: Any) -> None:
    first = (beam.depth & 1) * widest(beam)
    for slot in range(beam.active - 1, -1, -1):
        if not beam.wanted[slot]:
            last = beam.active = beam.active - 1
            job = beam.job_in[slot] = beam.job_in[last]
            beam.slot_of[job] = slot
            for k in range(len(beam.loads)):
                time = beam.times[last // BLOCK, k, last % BLOCK]
                beam.times[slot // BLOCK, k, slot % BLOCK] = time
            for node in range(first, first + beam.count):
                beam.free[node, slot] = beam.free[node, last]
                beam.free[node, last] = 0
        beam.wanted[slot] = 0
