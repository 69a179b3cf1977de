import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from secateur import bitset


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
