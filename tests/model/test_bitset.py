import backends
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from secateur import VerificationError, bitset
from secateur.targets import records
from secateur.targets.device import Source
from secateur.targets.primitives import thread_index
from secateur.targets.python import with_attributes


@given(st.sampled_from([1, 63, 64, 65, 200]), st.data())
def test_bitsets_behave_like_sets(size, data):
    members = data.draw(st.sets(st.integers(0, size - 1)))
    item = data.draw(st.integers(0, size - 1))
    items = np.zeros(-(-size // 64), np.uint64)
    for member in members:
        bitset.add(items, member)

    assert bitset.count(items) == len(members)
    assert bitset.is_empty(items) == (not members)
    assert bitset.has(items, item) == (item in members)
    assert bitset.first(items) == min(members, default=-1)
    assert bitset.after(items, item) == min((m for m in members if m > item), default=-1)
    nearby = {member for member in members if item <= member < item + 64}
    assert bitset.window(items, item) == sum(1 << member - item for member in nearby)

    other = bitset.empty_like(items)
    bitset.merge(other, item, bitset.window(items, item))
    bitset.remove(other, item)
    assert set(np.flatnonzero(bitset.to_flags(other))) == nearby - {item}


SIZES = st.sampled_from([1, 63, 64, 65, 128, 200])


@given(SIZES, SIZES, st.data())
def test_two_sets_combine_whatever_their_room(size, other_size, data):
    mine, theirs = (data.draw(st.sets(st.integers(0, each - 1))) for each in (size, other_size))
    other = bitset.from_members(theirs, other_size)
    expected = {bitset.intersect: mine & theirs, bitset.subtract: mine - theirs}
    if max(theirs, default=0) < size:
        expected[bitset.unite] = mine | theirs
    for combine, members in expected.items():
        items = bitset.from_members(mine, size)
        combine(items, other)
        assert set(bitset.members(items)) == members
        assert bitset.is_subset(items, other) == (members <= theirs)


@pytest.mark.parametrize("count", [0, 1, 63, 64, 65, 127, 128])
def test_fill_leaves_the_first_items_and_no_others(count):
    items = bitset.from_members([0, 70, 127], 128)
    bitset.fill(items, count)
    assert list(bitset.members(items)) == list(range(count))


STATE = records.record(line=(6, np.uint64), rows=((3, 2), np.uint64), out=((5, 12), np.int64))


def use_everything(items, other, out):
    spare = bitset.empty_like(items)
    out[0] = bitset.is_empty(spare)
    bitset.assign(spare, items)
    bitset.assign(items, other)
    bitset.add(items, 70)
    bitset.remove(items, 3)
    bitset.merge(items, 60, bitset.window(spare, 50))
    out[1], out[2], out[3] = bitset.count(items), bitset.first(items), bitset.after(items, 63)
    out[4], out[5] = bitset.has(items, 65), bitset.popcount(items[1])
    out[6] = bitset.trailing_zeros(items[1])
    bitset.clear(spare)
    out[7] = bitset.count(spare)
    bitset.fill(spare, 100)
    bitset.subtract(spare, other)
    out[8] = bitset.is_subset(spare, items)
    bitset.unite(items, spare)
    out[9] = bitset.is_subset(spare, items)
    bitset.intersect(spare, items)
    out[10] = bitset.count(spare)


def on_parts(states):
    if thread_index() == 0:
        line, rows, out = states[0].line, states[0].rows, states[0].out
        use_everything(line[1:], line[:-1], out[0])
        use_everything(line[:-2], line[2:], out[1])
        use_everything(rows[0], rows[2], out[2])
        use_everything(rows[:, 1], line[::3], out[3])
        use_everything(line, rows[1], out[4])


def overfill(states):
    bitset.assign(states[0].rows[0], states[0].line)


def filled():
    states = records.zeros(1, STATE)
    for name in ("line", "rows"):
        states[name] = np.random.default_rng(ord(name[0])).integers(2**63, size=states[name].shape)
    return states


@pytest.mark.parametrize("kind", backends.COMPILED)
def test_every_function_takes_slices_rows_and_columns(kind):
    expected = filled()
    on_parts(with_attributes(expected))
    assert backends.run_kernel(kind, on_parts, [filled()])[0].tobytes() == expected.tobytes()


def test_slices_rows_and_columns_compile_for_a_gpu():
    backends.assembled(Source({on_parts: (STATE,)}, {}))


def test_a_member_without_room_is_not_dropped():
    with pytest.raises(ValueError, match="no room"):
        overfill(with_attributes(filled()))
    with pytest.raises(VerificationError, match="no room"):
        backends.run_kernel("cpu", overfill, [filled()])
    with pytest.raises(IndexError):
        bitset.fill(np.zeros(1, np.uint64), 65)
    with pytest.raises(IndexError):
        bitset.unite(np.zeros(1, np.uint64), bitset.from_members([64], 65))


def test_flags_need_not_fill_their_words():
    sets = bitset.from_flags(np.eye(70, dtype=bool))
    assert [list(bitset.members(each)) for each in sets] == [[item] for item in range(70)]
