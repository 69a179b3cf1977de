"""No two runs of a study are dealt the same core or card. The hardware here is made up."""

from concurrent.futures import Future

import pytest
from hypothesis import given
from hypothesis import strategies as st

import secateur as sc
from secateur.cluster.transport.allocation import HostAllocation
from secateur.cluster.transport.dask_workers import Member
from secateur.studies import pools
from secateur.studies.places import Demand, Place, deal, local_places


def machine(cores, cards=0, files=()):
    return HostAllocation(tuple(range(cores)), cores, tuple(map(str, range(cards))), files)


@given(st.integers(1, 40), st.integers(0, 8), st.integers(1, 6), st.sampled_from(["cpu", "gpu"]))
def test_places_share_nothing_and_each_has_what_a_run_needs(cores, cards, threads, device):
    places = deal(machine(cores, cards), Demand.of(device, threads, None))
    dealt = [core for place in places for core in place.cores]
    assert len(dealt) == len(set(dealt))
    assert all(len(place.cores) >= threads for place in places)
    if device == "cpu":
        assert [place.card for place in places] == [None] * (cores // threads)
    else:
        assert len({place.card for place in places} - {None}) == len(places)
        assert bool(places) == (cards > 0 and cores >= threads)


def test_named_cards_are_those_that_the_user_sees():
    share = HostAllocation((2, 3, 6, 7), 4, ("4", "GPU-b", "1"))
    places = local_places(share, Demand.of("gpu:2,gpu:1,gpu:1", 1, None))
    assert places == [Place((2, 3), "GPU-b"), Place((6, 7), "1")]


def test_a_quota_limits_the_runs_side_by_side():
    assert len(deal(HostAllocation(tuple(range(64)), 3, ()), Demand.of("cpu", 1, None))) == 3


@pytest.mark.parametrize(
    ("demand", "words"),
    [
        (("cpu", 2, 3), "jobs must be at most 2"),
        (("gpu", 1, 2), "jobs must be at most 1"),
        (("cpu", 5, None), "each run needs 5 cores"),
        (("gpu:1", 1, None), "cannot use gpu:1"),
        (("gpu,cpu", 1, None), "must be alike"),
        (("auto", 1, None), "must be alike"),
    ],
)
def test_a_demand_that_would_share_or_vary_is_refused(demand, words):
    with pytest.raises(sc.InputError, match=words):
        local_places(machine(4, 1), Demand.of(*demand))


class Workers:
    """Stands in for a cluster. A run's reply is the host and the place that it was sent to."""

    failure = None

    def __init__(self):
        self.hosts = {}

    def join(self, name, host, share):
        self.hosts[Member(name, name, share.threads)] = host, share

    def members(self):
        return list(self.hosts)

    def call(self, member, function, *arguments):
        host, share = self.hosts[member]
        reply = Future()
        reply.set_result((host, share if function is pools._describe else arguments[1]))
        return reply


def cards_of(pool):
    places = [slot.start(None).result() for slot in pool.slots()]
    cores = [(host, core) for host, place in places for core in place.cores]
    assert len(cores) == len(set(cores))
    return sorted((host, place.card) for host, place in places)


def test_workers_on_one_host_divide_it_even_if_they_come_and_go():
    pool = pools.ClusterPool(workers := Workers(), Demand.of("gpu", 1, None), "exact")
    for name, host in "1a", "2a", "3b":
        workers.join(name, host, machine(8, 2))
    everything = [("a", "0"), ("a", "1"), ("b", "0"), ("b", "1")]
    assert cards_of(pool) == everything
    workers.join("4", "b", machine(8, 2))
    assert cards_of(pool) == everything
    del workers.hosts[workers.members()[0]]
    assert cards_of(pool) == everything[1:]
    workers.join("5", "a", machine(8, 2))
    assert cards_of(pool) == everything


def test_workers_that_are_confined_to_a_card_each_may_all_call_it_0():
    pool = pools.ClusterPool(workers := Workers(), Demand.of("gpu", 1, None), "exact")
    for name in "01":
        workers.join(name, "a", machine(4, 1, (f"/dev/nvidia{name}",)))
    assert cards_of(pool) == [("a", "0")] * 2


def test_a_cluster_without_cards_is_refused():
    pool = pools.ClusterPool(workers := Workers(), Demand.of("gpu", 1, None), "exact")
    workers.join("1", "a", machine(4))
    with pytest.raises(sc.InputError, match="no worker of the cluster has"):
        pool.slots()
