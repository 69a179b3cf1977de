"""The instances and the methods that a user enters in a study, each under its name."""

import dataclasses
import functools
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from secateur.common.arguments import one_of
from secateur.common.errors import InputError
from secateur.model.problem import Problem
from secateur.problems.models import Model, read_with
from secateur.problems.reading import read
from secateur.studies.names import distinct, instance_names

READING = "bound", "branching"  # the options of `read` that change the search, and not the problem


@dataclass(frozen=True)
class Source:
    """An instance's problem, and for a built-in one a function that reads it with other options."""

    problem: Problem
    read: Callable[..., Problem] | None = None

    def read_with(self, options: Mapping[str, str]) -> Problem:
        if not options:
            return self.problem
        if self.read is None:
            raise InputError(
                f"{next(iter(options))} is an option for reading a built-in problem, so the "
                "instance must be a file or a name, without a model"
            )
        return self.read(**options)


@dataclass(frozen=True)
class Entrant:
    """A method, with the options that it does not share with the others."""

    method: Any
    options: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, given: Any) -> "Entrant":
        if not _is_pair(given):
            return cls(given)
        for name in given[1]:
            one_of("an option of a study's method", name, (*READING, "policy"))
        return cls(
            given[0], tuple(sorted(each for each in given[1].items() if each[1] is not None))
        )

    @property
    def policy(self) -> str | None:
        return dict(self.options).get("policy")

    @property
    def reading(self) -> dict[str, str]:
        return {name: value for name, value in self.options if name in READING}

    def __str__(self) -> str:
        return " ".join([_method_text(self.method), *(f"{n}={value}" for n, value in self.options)])


def named_sources(instances: Any, model: str | Model | None) -> dict[str, Source]:
    """Read the instances, and name each after its file unless the user has named them."""
    given = listed("instances", instances, str | os.PathLike | Problem)
    if isinstance(instances, Mapping):
        names = distinct("instance", list(map(str, instances)))
    else:
        names = instance_names([_instance_text(each, at) for at, each in enumerate(given, 1)])
    return {name: _source(each, model) for name, each in zip(names, given, strict=True)}


def named_methods(methods: Any) -> dict[str, Entrant]:
    """Name each method by its kind and its settings, unless the user has named them."""
    given = list(
        map(Entrant.of, listed("methods", [methods] if _is_pair(methods) else methods, str))
    )
    names = map(str, methods if isinstance(methods, Mapping) else given)
    return dict(zip(distinct("method", list(names)), given, strict=True))


def listed(name: str, given: Any, single: Any) -> list[Any]:
    """List an argument's items, of which there must be some. One of the type `single` is one."""
    if isinstance(given, single) or not isinstance(given, Iterable):
        return [given]
    if not (items := list(given.values() if isinstance(given, Mapping) else given)):
        raise InputError(f"{name} is empty, and a study needs at least one")
    return items


def _is_pair(given: Any) -> bool:
    return isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], Mapping)


def _instance_text(instance: Any, place: int) -> str:
    if isinstance(instance, Problem):
        return instance.name.partition(": ")[0] or f"instance {place}"
    if not isinstance(instance, str | os.PathLike):
        raise InputError(f"an instance must be a file, a name or a Problem, not {instance!r}")
    return str(os.fspath(instance))


def _source(instance: Any, model: str | Model | None) -> Source:
    if isinstance(instance, Source):
        return instance
    if isinstance(instance, Problem):
        return Source(instance)
    text = _instance_text(instance, 0)
    if model is not None:
        return Source(read_with(model, text))
    return Source(read(text), functools.partial(read, text))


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
