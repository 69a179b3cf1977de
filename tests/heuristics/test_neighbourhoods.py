"""Each built-in neighbourhood against a plain list of its neighbours."""

import itertools

import numpy as np
import pytest

import secateur as sc
from secateur.heuristics.kernels.numbering import numbered


def swaps(items, order):
    for places in itertools.combinations(range(len(items)), order):
        for way in {1, order - 1}:
            new = list(items)
            for k, place in enumerate(places):
                new[place] = items[places[(k + way) % order]]
            yield new


def segments(items, longest):
    for length, origin in itertools.product(range(1, longest + 1), range(len(items))):
        part, rest = items[origin : origin + length], items[:origin] + items[origin + length :]
        targets = range(len(rest) + 1) if len(part) == length else ()
        yield from (rest[:at] + part + rest[at:] for at in targets if at != origin)


def reversals(items):
    for i, j in itertools.combinations(range(len(items) + 1), 2):
        if j > i + 1:
            yield items[:i] + items[i:j][::-1] + items[j:]


ORDERS = {
    "swap": lambda items: swaps(items, 2),
    "3-swap": lambda items: swaps(items, 3),
    "4-swap": lambda items: swaps(items, 4),
    "insertion": lambda items: segments(items, 1),
    "or-opt": lambda items: segments(items, 3),
    "2-opt": reversals,
}


def neighbours(name, space, solution):
    moves, found = numbered(sc.Neighbourhood(name), space), []
    for number in range(moves.size):
        move, new = moves.move(None, number), np.array(solution)
        if moves.exists(new, move):
            landed = [moves.lands(new, move, k) for k in range(len(move) - moves.extras)]
            moves.apply(None, new, move)
            assert landed == [new[position] for position in move[: len(landed)]]
            found.append(new.tolist())
    return sorted(found)


@pytest.mark.parametrize("name", ORDERS)
@pytest.mark.parametrize("size", [1, 2, 3, 6, 7, 11, 12])
def test_the_neighbours_of_a_permutation(name, size):
    items = np.random.default_rng(size).permutation(size).tolist()
    assert neighbours(name, sc.Permutation(size), items) == sorted(ORDERS[name](items))


@pytest.mark.parametrize("name", ORDERS)
def test_the_ends_of_a_route_stay(name):
    inner = [5, 0, 3, 1, 6]
    found = neighbours(name, sc.Tour(7, start=4, end=2), [4, *inner, 2])
    assert found == sorted([4, *each, 2] for each in ORDERS[name](inner))


@pytest.mark.parametrize("order", range(1, 9))
def test_flips_reach_every_vector_at_their_distance(order):
    bits = [1, 0, 0, 1, 1, 0, 1]
    others = map(list, itertools.product((0, 1), repeat=7))
    expected = [other for other in others if np.not_equal(other, bits).sum() == order]
    assert neighbours(f"{order}-flip", sc.Binary(7), bits) == expected


def test_the_last_of_a_vast_number_of_flips_is_exact():
    moves = numbered(sc.Neighbourhood("4-flip"), sc.Binary(20_000))
    assert moves.move(None, moves.size - 1) == (19_996, 19_997, 19_998, 19_999)


def test_changes_keep_within_each_positions_size():
    assert neighbours("change", sc.Integers([1, 3, 2]), [0, 1, 0]) == [
        [0, 0, 0],
        [0, 1, 1],
        [0, 2, 0],
    ]


@pytest.mark.parametrize(
    ("name", "space", "message"),
    [
        ("flip", sc.Permutation(3), "flip is no neighbourhood of a Permutation"),
        ("swap", sc.Binary(3), "swap is no neighbourhood of a Binary"),
        ("9-flip", sc.Binary(9000), "more than"),
        ("shuffle", sc.Binary(3), "no neighbourhood is called 'shuffle'"),
    ],
)
def test_what_does_not_suit_is_refused(name, space, message):
    with pytest.raises(sc.InputError, match=message):
        numbered(sc.Neighbourhood(name), space)
