"""What `read` knows of a kind of problem, and the files that it hands to that kind's reader."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from secateur import InputError, Problem
from secateur.toolkit import LeftOut, tables

Options = dict[str, Any]
"""The arguments of `read` that were given and that describe the instance."""

_Instance = TypeVar("_Instance")


@dataclass(frozen=True)
class Sheets:
    """The sheets of a workbook that were asked for, or the one sheet of a CSV file."""

    file: str
    sheets: list[tables.Sheet]
    roles: tables.Roles
    options: Options
    is_declared: bool
    """Whether the user has said which kind of problem it is."""

    @property
    def name(self) -> str:
        """The name that messages give the instance."""
        return self.sheets[0].source if len(self.sheets) == 1 else self.file

    @cached_property
    def table(self) -> tables.Grid:
        """The table on the only sheet, with the roles that the user gave to its columns."""
        if len(self.sheets) > 1:
            raise self.several()
        return self.roles.apply(tables.find_table(self.sheets[0]))

    def several(self) -> InputError:
        """Return the error for a workbook in which the user has to pick a sheet."""
        first, second, *_ = titles = [tables.shown(sheet.title) for sheet in self.sheets]
        return InputError(
            f"{self.file}: has numbers on the sheets {', '.join(titles[:40])}; pick one, as in "
            f"{self.file}:{first}, or two for --problem qap, as in {self.file}:{first}+{second}"
        )


@dataclass(frozen=True)
class Text:
    """A file in the layout of a benchmark library."""

    file: str
    choice: str | None
    """What follows the colon in `FILE:NAME` or `FILE:3`."""
    content: str
    options: Options
    is_declared: bool

    @property
    def name(self) -> str:
        """The name that messages give the instance."""
        return self.file if self.choice is None else f"{self.file}:{self.choice}"

    @property
    def path(self) -> Path:
        return Path(self.file)

    @cached_property
    def lines(self) -> list[tables.Line]:
        """The lines that are not blank, split into words."""
        return tables.split_words(self.content)

    def check_single(self, noun: str) -> None:
        """Refuse a choice in a layout that holds only one instance."""
        if self.choice is not None:
            raise InputError(f"{self.file}: holds one {noun}; leave out :{self.choice}")

    def pick(self, instances: Sequence[_Instance], names: Sequence[str | None]) -> _Instance:
        """Return the instance that the user chose, by its name or its number from 1."""
        if self.choice is None and len(instances) == 1:
            return instances[0]
        wanted = (self.choice or "").lower()
        matches = [
            instance
            for number, (instance, name) in enumerate(zip(instances, names, strict=True), 1)
            if (name and name.lower() == wanted) or str(number) == wanted.lstrip("0")
        ]
        if len(matches) == 1:
            return matches[0]
        known = [name for name in names if name]
        listed = f" or by name ({', '.join(known[:40])}{', ...' * (len(known) > 40)})" * bool(known)
        cause = f"has {len(instances)} instances"
        if self.choice is not None:
            cause = f"has {'more than one' if matches else 'no'} instance {self.choice!r}"
        advice = f"pick one, as in {self.file}:1, from 1 to {len(instances)}{listed}"
        raise InputError(f"{self.file}: {cause}; {advice}")


class Generator(NamedTuple):
    """Instances that are made from their name, such as `queens:8`."""

    pattern: str
    """A regular expression for the names, in lower case."""
    examples: tuple[str, ...]
    make: Callable[[str, Options], Problem]


def _never(source: Any) -> bool:
    return False


@dataclass(frozen=True, kw_only=True, eq=False)
class Kind:
    """One entry of the registry: how `read` recognises and builds one kind of problem.

    Attributes
    ----------
    name, noun
        As `--problem` takes it, and as a message calls it: `flowshop` and `a flow shop`.
    options
        The arguments of `read` that it takes, each with its choices if they can be listed.
    hints
        Those options that speak for this kind where a table's headings leave a doubt.
    roles
        The roles of columns that only this kind has.
    from_sheets, from_text
        Build the problem from a spreadsheet, and from a benchmark file.
    owns_sheets, owns_text
        Whether a file bears a sure sign of this kind. They are asked before anything else.
    suits_table, suits_text
        Whether a table or a text looks like this kind. A table must suit only one.
    samples
        Makes instances from a random generator, one for each form that the problem's code commonly
        takes. `secateur compile` compiles those.
    """

    name: str
    noun: str
    options: Mapping[str, Collection[str] | None] = field(default_factory=dict)
    hints: Collection[str] = ()
    roles: Collection[str] = ()
    generator: Generator | None = None
    from_sheets: Callable[[Sheets], Problem] | None = None
    owns_sheets: Callable[[Sheets], bool] = _never
    suits_table: Callable[[tables.Grid], bool] = _never
    from_text: Callable[[Text], Problem] | None = None
    owns_text: Callable[[Text], bool] = _never
    suits_text: Callable[[Text], bool] = _never
    samples: Callable[[np.random.Generator], Iterable[Problem]] = lambda chance: ()


def built(
    name: str,
    build: Callable[..., Problem],
    *data: Any,
    account: Sequence[str] = (),
    left_out: Sequence[LeftOut] = (),
    **options: Any,
) -> Problem:
    """Call `build`, with the name in its errors and the reader's remarks in the problem's name."""
    with naming(name):
        problem = build(*data, name=name, **options)
    if not account and not left_out:
        return problem
    guesses = tuple(remark for remark in account if isinstance(remark, tables.Guess))
    name = tables.described(problem.name, account)
    return replace(problem, name=name, left_out=tuple(left_out), guesses=guesses)


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put the name before the message of any `InputError` that the block raises."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
