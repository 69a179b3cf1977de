"""The design of a study: its instances, methods, seeds and limits, checked before anything runs."""

import contextlib
import dataclasses
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from secateur import __version__
from secateur.common.arguments import whole_number
from secateur.common.errors import InputError
from secateur.model.problem import Problem
from secateur.problems.models import Model, read_with
from secateur.problems.reading import read
from secateur.solver import auto
from secateur.solver.request import Request
from secateur.studies.digests import digest_of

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
    device: str
    threads: int
    code: str
    """The kind of compiled code: `exact` or `general`."""
    version: str = __version__


class Design:
    """Every run of a study, and the digests by which a changed instance or method is noticed."""

    def __init__(
        self,
        problems: Mapping[str, Problem],
        methods: Mapping[str, Any],
        seeds: int | Iterable[int],
        settings: Settings,
    ) -> None:
        self.seeds, self.settings = _checked_seeds(seeds), settings
        self._requests: dict[tuple[str, str], Request] = {}
        for instance, problem in problems.items():
            for name, method in methods.items():
                with _naming(instance, name):
                    self._requests[instance, name] = _request(problem, method, settings)
        is_counted = any(each.iterations or each.stagnation for each in self._requests.values())
        if not is_counted and (settings.iterations, settings.stagnation) != (None, None):
            raise InputError("iterations and stagnation are for heuristics, and the study has none")
        self.instances = {name: digest_of(problem) for name, problem in problems.items()}
        self.methods = {
            name: digest_of((each.method_name, each.method if each.settings else None))
            for (_, name), each in self._requests.items()
        }

    def runs(self) -> list[Key]:
        """List the runs seed by seed, so that a study that is cut short has some of each kind."""
        return [Key(*pair, seed) for seed in self.seeds for pair in self._requests]

    def request(self, key: Key) -> Request:
        return dataclasses.replace(self._requests[key.instance, key.method], seed=key.seed)


def named_problems(instances: Any, model: str | Model | None) -> dict[str, Problem]:
    """Read the instances, and name each after its file unless the user has named them."""
    given = _listed("instances", instances, str | os.PathLike | Problem)
    if isinstance(instances, Mapping):
        names = list(map(str, instances))
    else:
        names = instance_names([_instance_text(each, at) for at, each in enumerate(given, 1)])
    return {name: _problem(each, model) for name, each in zip(names, given, strict=True)}


def instance_names(texts: list[str]) -> list[str]:
    """Shorten the names of files to their stems, where those tell them apart."""
    stems = Counter(map(stem, texts))
    return _distinct("instance", [stem(text) if stems[stem(text)] == 1 else text for text in texts])


def stem(text: str) -> str:
    """Drop a file's folders and suffix, but not the `:CHOICE` of an instance in it."""
    return re.sub(r"(?<=.)\.[A-Za-z]\w{0,4}(?=$|:)", "", Path(text).name, count=1) or text


def named_methods(methods: Any) -> dict[str, Any]:
    """Name each method by its kind and its settings, unless the user has named them."""
    given = _listed("methods", methods, str)
    names = map(str, methods) if isinstance(methods, Mapping) else map(_method_text, given)
    return dict(zip(_distinct("method", list(names)), given, strict=True))


def _listed(name: str, given: Any, single: Any) -> list[Any]:
    if isinstance(given, single) or not isinstance(given, Iterable):
        return [given]
    if not (items := list(given.values() if isinstance(given, Mapping) else given)):
        raise InputError(f"{name} is empty, and a study needs at least one")
    return items


def _distinct(noun: str, names: list[str]) -> list[str]:
    for name in (name for name, count in Counter(names).items() if count > 1):
        raise InputError(f"the {noun} {name} is given twice; in Python, a mapping can name each")
    return names


def _instance_text(instance: Any, place: int) -> str:
    if isinstance(instance, Problem):
        return instance.name.partition(": ")[0] or f"instance {place}"
    if not isinstance(instance, str | os.PathLike):
        raise InputError(f"an instance must be a file, a name or a Problem, not {instance!r}")
    return str(os.fspath(instance))


def _problem(instance: Any, model: str | Model | None) -> Problem:
    if isinstance(instance, Problem):
        return instance
    text = _instance_text(instance, 0)
    return read(text) if model is None else read_with(model, text)


def _method_text(method: Any) -> str:
    if isinstance(method, type) or not dataclasses.is_dataclass(method):
        return str(method)
    name = getattr(method, "name", type(method).__name__.lower())
    values = ((each, getattr(method, each.name)) for each in dataclasses.fields(method))
    changed = (f"{each.name}={_short(value)}" for each, value in values if value != each.default)
    return " ".join([name, *changed])


def _short(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(_short, value))
    if dataclasses.is_dataclass(value):
        return getattr(value, "name", None) or _method_text(value)
    return str(value)


def _checked_seeds(seeds: int | Iterable[int]) -> list[int]:
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        return list(range(whole_number("seeds", seeds, 1, _MOST_SEEDS)))
    numbers = [whole_number("a seed", seed, 0) for seed in _listed("seeds", seeds, str)]
    return list(dict.fromkeys(numbers))


def _request(problem: Problem, method: Any, settings: Settings) -> Request:
    request = Request(
        problem=problem,
        method=method,
        device=settings.device,
        threads=settings.threads,
        time_limit=settings.time_limit,
    )
    if not request.wants_proof:
        counts = settings.iterations, settings.stagnation
        request = dataclasses.replace(request, iterations=counts[0], stagnation=counts[1])
    auto.decide(request)
    return request


@contextlib.contextmanager
def _naming(instance: str, method: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{instance}, {method}: {error}") from error
