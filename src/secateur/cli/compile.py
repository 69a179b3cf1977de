"""The command `secateur compile`."""

import sys
from dataclasses import dataclass
from typing import Annotated

import typer

from secateur.cli.exits import BAD_INPUT, end_on_signals, fail
from secateur.cli.instance import InstanceOptions
from secateur.cli.method import MethodOptions
from secateur.cli.options import with_groups
from secateur.common.errors import GpuError

_COLUMNS = {
    "vector": "vector regs",
    "scalar": "scalar regs",
    "scratch": "scratch bytes",
    "shared": "shared bytes",
    "stack": "local bytes",
}


@dataclass(frozen=True)
class _AnyInstance(InstanceOptions):
    instance: Annotated[
        str, typer.Argument(metavar="[INSTANCE]", help="As for solve.", show_default=False)
    ] = ""


@with_groups
def compile(
    instance: _AnyInstance,
    architectures: Annotated[
        list[str] | None,
        typer.Option(
            "--for",
            metavar="ARCHITECTURE",
            help="Such as sm_70 (V100), sm_80 (A100) or sm_90 (H100); for AMD, gfx90a, gfx942, "
            "gfx1100 or gfx1201. It may be repeated. By default, those of this machine's cards.",
        ),
    ] = None,
    *,
    method: MethodOptions,
) -> None:
    """Compile code into the cache, so that no later solve has to.

    Without an instance: the built-in problems in their usual forms, for this machine's processor.
    With one: its GPU code for the method, both for that size and for all. No card is needed.
    """
    end_on_signals()
    if not instance.instance:
        if architectures or method != MethodOptions() or instance != _AnyInstance():
            fail("--for, and the options of a problem or a method, need an instance", BAD_INPUT)
        _compile_built_ins()
        return

    from secateur.solver.precompile import precompile
    from secateur.solver.request import Request
    from secateur.targets import cache, gpu_code

    wanted = list(dict.fromkeys(name.strip().lower() for name in architectures or _present()))
    for architecture in wanted:
        gpu_code.architecture_for(architecture)
    request = Request(problem=instance.read(), method=method.chosen())
    try:
        cache.require_writable()
        for architecture in wanted:
            kernels = precompile(request, architecture, lambda notice: None)
            print("\n".join(_table(architecture, kernels)), flush=True)
    except GpuError as error:
        fail(error, BAD_INPUT)
    print(f"kept in {cache.directory()}")


def _compile_built_ins() -> None:
    from secateur.solver.samples import compile_built_ins
    from secateur.targets import cache

    cache.require_writable(for_others=True)
    for noun in compile_built_ins():
        print(f"compiled for {noun}", flush=True)
    print(f"kept in {cache.directory()}")


def _present() -> list[str]:
    from secateur.targets import gpu

    try:
        return [card.architecture for card in gpu.cards()]
    except GpuError:
        fail("this machine has no GPU to compile for; name one, as in --for sm_90", BAD_INPUT)


def _table(architecture: str, kernels: list[tuple[str, bytes]]) -> list[str]:
    from secateur.targets import cuda, rocm

    if not kernels:
        return [f"{architecture}: this method has no code for a GPU"]
    if rocm.is_named(architecture):
        size, needs = "object bytes", [rocm.resources(code) for _, code in kernels]
    else:
        size, needs = "PTX bytes", [{}] * len(kernels)
        try:
            needs = [cuda.resources(code, architecture) for _, code in kernels]
        except GpuError as error:
            print(f"registers are not shown: {error}", file=sys.stderr)
    rows = [[architecture, size, *(_COLUMNS.get(key, key) for key in needs[0])]]
    for (name, code), need in zip(kernels, needs, strict=True):
        rows.append([name, *(f"{number:,}" for number in (len(code), *need.values()))])
    width = max(16, *(len(name) for name, *_ in rows))
    return [name.ljust(width) + "".join(f"{cell:>14}" for cell in cells) for name, *cells in rows]
