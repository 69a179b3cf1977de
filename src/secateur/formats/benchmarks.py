"""From a file in the layout of a benchmark library to a problem."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from secateur.errors import InputError
from secateur.formats import flowshop as flowshop_files
from secateur.formats import knapsack as knapsack_files
from secateur.formats import qap as qap_files
from secateur.formats import tsplib
from secateur.formats.keywords import looks_like_tsplib
from secateur.formats.options import Options, built, with_capacity, with_cities
from secateur.formats.text import Line, split_words
from secateur.model.problem import Problem
from secateur.problems.flowshop.problem import flowshop
from secateur.problems.knapsack import knapsack
from secateur.problems.qap.problem import qap
from secateur.problems.tsp.problem import tsp

Instance = TypeVar("Instance", flowshop_files.Instance, knapsack_files.Instance)


class Benchmark:
    """A file, which of its instances is wanted, and the kind of problem that it holds."""

    def __init__(self, file: str, choice: str | None, text: str, kind: str | None) -> None:
        self._file, self._choice, self._text = file, choice, text
        self._name = file if choice is None else f"{file}:{choice}"
        self._path, self._is_guess = Path(file), kind is None
        self.kind = kind or self._recognise()

    def problem(self, options: Options) -> Problem:
        """The instance that was asked for."""
        if self.kind == "flowshop":
            return self._flowshop(dict(options))
        if self.kind == "knapsack":
            return self._knapsack(options)
        if self._choice is not None:
            raise InputError(
                f"{self._file}: holds one {self.kind.upper()}; leave out :{self._choice}"
            )
        if self.kind == "qap":
            return built(self._name, qap, *qap_files.read_matrices(self._path, self._lines))
        return self._tsp(options)

    @cached_property
    def _lines(self) -> list[Line]:
        return split_words(self._text)

    def _recognise(self) -> str:
        if is_tsplib(self._path, self._text):
            return "tsp"
        if qap_files.looks_like_matrices(self._path, self._lines):
            return "qap"
        return "knapsack" if knapsack_files.looks_like_items(self._lines) else "flowshop"

    def _flowshop(self, options: Options) -> Problem:
        try:
            shops = flowshop_files.read_instances(
                self._path, self._lines, options.pop("rows", None)
            )
        except InputError as error:
            hint = " (if it is no flow shop, give --problem)" * self._is_guess
            raise InputError(f"{error}{hint}") from None
        return built(self._name, flowshop, _pick(self._file, shops, self._choice).times, **options)

    def _knapsack(self, options: Options) -> Problem:
        sack = _pick(
            self._file, knapsack_files.read_instances(self._path, self._lines), self._choice
        )
        has_point = any(weight % 1 for weight in sack.weights) and "," not in self._text
        capacity, remark = with_capacity(self._name, sack.capacity, options, has_point=has_point)
        return built(self._name, knapsack, sack.profits, sack.weights, capacity, account=[remark])

    def _tsp(self, options: Options) -> Problem:
        found = tsplib.read_instance(self._path, self._text)
        options = with_cities(self._name, found.labels, options)
        options |= {"fixed": found.fixed, "directed": found.is_directed and bool(found.fixed)}
        if found.metric != "EXPLICIT" and found.edges is None:
            options |= {"points": found.values, "metric": found.metric}
        else:
            options |= {"distances": found.distances()}
        return built(self._name, tsp, labels=found.labels, **options)


def is_tsplib(path: Path, text: str) -> bool:
    """By its keywords, or else by its ending."""
    return looks_like_tsplib(text) or path.suffix.lower() in (".tsp", ".atsp")


def _pick(file: str, instances: Sequence[Instance], choice: str | None) -> Instance:
    if choice is None and len(instances) == 1:
        return instances[0]
    wanted = (choice or "").lower()
    by_name = [each for each in instances if each.name and each.name.lower() == wanted]
    by_number = [
        each for number, each in enumerate(instances, 1) if str(number) == wanted.lstrip("0")
    ]
    matches = by_name + [each for each in by_number if not any(each is other for other in by_name)]
    if len(matches) == 1:
        return matches[0]
    names = [each.name for each in instances if each.name]
    listed = f" or by name ({', '.join(names[:40])}{', ...' * (len(names) > 40)})" if names else ""
    cause = f"has {len(instances)} instances"
    if choice is not None:
        cause = f"has {'more than one' if matches else 'no'} instance {choice!r}"
    raise InputError(
        f"{file}: {cause}; pick one, as in {file}:1, from 1 to {len(instances)}{listed}"
    )
