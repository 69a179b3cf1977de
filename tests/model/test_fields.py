"""Where the fields of a state lie, for random mixes of them."""

import itertools
import random

import numpy as np
import pytest

import secateur as sc
from secateur.model.fields import AT_GOAL, Layout
from secateur.targets import records

TYPES = [bool, np.int16, np.int64, (3, np.int8), (3, np.int32), sc.Set(9), sc.Set(70), sc.Set(130)]


@pytest.mark.parametrize("has_goal", [False, True])
def test_fields_are_aligned_for_a_gpu_and_stay_within_their_groups(has_goal):
    draw = random.Random(0)
    for _ in range(200):
        groups = {
            group: {f"{group}{at}": draw.choice(TYPES) for at in range(draw.randrange(4))}
            for group in ("key", "less", "more", "other")
        }
        layout = Layout(groups, has_goal)
        compared = layout.key_words, layout.so_far
        words = {"key": (0, layout.key_words), "less": compared, "more": compared}
        words["other"] = layout.so_far + 1, layout.words
        spans = [(8 * word, 8 * word + 8) for word in [*[AT_GOAL] * has_goal, layout.so_far]]
        for group, (first, end) in words.items():
            for kind, offset in map(layout.places.get, groups[group]):
                assert offset % records.alignment(kind.itemsize) == 0
                assert 8 * first <= offset <= 8 * end - kind.itemsize
                spans.append((offset, offset + kind.itemsize))
        assert all(one[1] <= other[0] for one, other in itertools.pairwise(sorted(spans)))
