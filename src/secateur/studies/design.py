"""The design of a study: its instances, methods, seeds and limits, checked before anything runs."""

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from secateur import __version__
from secateur.common.arguments import whole_number
from secateur.common.errors import InputError
from secateur.model.problem import Problem
from secateur.runtime.energy.estimate import Watts
from secateur.solver import auto
from secateur.solver.request import Request
from secateur.studies.digests import digest_of
from secateur.studies.entries import Entrant, Source, listed

_MOST_SEEDS = 10**5


class Key(NamedTuple):
    """What a run is known by within its study."""

    instance: str
    method: str
    seed: int

    def __str__(self) -> str:
        return f"{self.instance}, {self.method}, seed {self.seed}"


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What all runs of a study have in common."""

    time_limit: float | None
    iterations: int | None
    stagnation: int | None
    policy: str | None
    memory: int | None
    watts: Watts | None
    device: str
    threads: int
    code: str
    """The kind of compiled code: `exact` or `general`."""
    version: str = __version__


class Design:
    """Every run of a study, and the digests by which a changed instance or method is noticed."""

    def __init__(
        self,
        sources: Mapping[str, Source],
        methods: Mapping[str, Entrant],
        seeds: int | Iterable[int],
        settings: Settings,
        cutoffs: Mapping[str, float],
    ) -> None:
        self.seeds, self.settings, self.cutoffs = _checked_seeds(seeds), settings, cutoffs
        self._requests: dict[tuple[str, str], Request] = {}
        for instance, source in sources.items():
            for name, entrant in methods.items():
                with _naming(instance, name):
                    problem = source.read_with(entrant.reading)
                    request = _request(problem, entrant, settings, cutoffs.get(instance))
                    self._requests[instance, name] = request
        self._check_use()
        self.instances = {name: digest_of(source.problem) for name, source in sources.items()}
        self.methods = {
            name: digest_of(
                (each.method_name, each.method if each.settings else None, methods[name].options)
            )
            for (_, name), each in self._requests.items()
        }

    def runs(self) -> list[Key]:
        """List the runs seed by seed, so that a study that is cut short has some of each kind."""
        return [Key(*pair, seed) for seed in self.seeds for pair in self._requests]

    def request(self, key: Key) -> Request:
        return dataclasses.replace(self._requests[key.instance, key.method], seed=key.seed)

    def _check_use(self) -> None:
        """Refuse a setting that no run would have."""
        requests = self._requests.values()
        for name in "iterations", "stagnation", "policy":
            if vars(self.settings)[name] and all(each.wants_proof for each in requests):
                raise InputError(f"{name} is for heuristics, and the study has none")
        if self.cutoffs and all(each.cutoff is None for each in requests):
            raise InputError("cutoff is for exact methods, and the study has none")


def _checked_seeds(seeds: int | Iterable[int]) -> list[int]:
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        return list(range(whole_number("seeds", seeds, 1, _MOST_SEEDS)))
    numbers = [whole_number("a seed", seed, 0) for seed in listed("seeds", seeds, str)]
    return list(dict.fromkeys(numbers))


def _request(
    problem: Problem, entrant: Entrant, settings: Settings, cutoff: float | None
) -> Request:
    request = Request(
        problem=problem,
        method=entrant.method,
        device=settings.device,
        threads=settings.threads,
        time_limit=settings.time_limit,
        memory=settings.memory,
        watts=settings.watts,
    )
    policy = entrant.policy
    if not request.wants_proof:
        counts = settings.iterations, settings.stagnation
        request = dataclasses.replace(request, iterations=counts[0], stagnation=counts[1])
        policy = policy or settings.policy
    request = dataclasses.replace(request, policy=policy)
    return dataclasses.replace(request, cutoff=cutoff) if auto.decide(request).is_exact else request


@contextlib.contextmanager
def _naming(instance: str, method: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{instance}, {method}: {error}") from error
