"""Declaring options, alone and in groups that several commands share."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any

import typer


def option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


WATTS = option(
    "W", "Estimate the energy of devices without a sensor: 65, cpu=85,gpu=165, or limit."
)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Decorate a command so that each dataclass parameter becomes one option for each field."""
    own = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {
        each.name: each.annotation for each in own if dataclasses.is_dataclass(each.annotation)
    }

    @functools.wraps(command)
    def spread(**given: Any) -> None:
        gathered = {
            name: group(**{each.name: given.pop(each.name) for each in dataclasses.fields(group)})
            for name, group in groups.items()
        }
        command(**gathered, **given)

    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}
    listed = [
        field.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for each in own
        for field in (fields[each.name].values() if each.name in groups else [each])
    ]
    spread.__signature__ = inspect.Signature(listed)  # type: ignore[attr-defined]
    spread.__annotations__ = {each.name: each.annotation for each in listed}
    return spread
