"""What `secateur devices` prints."""

from contextlib import closing

from secateur.targets import cache, cpu, cuda
from secateur.wording import counted


def describe() -> list[str]:
    """A line for each device, usable or not, and one for the cache."""
    cores = counted(cpu.available_cores(), "thread")
    processor = f"{cpu.model_name()}, {cores}, {cpu.vector_unit()[0]}"
    rows = [("cpu", f"usable: {processor}")]
    try:
        rows += [(f"gpu:{card.index}", _verdict(card)) for card in cuda.cards()]
    except cuda.GpuError as error:
        rows.append(("gpu", f"not usable: {error}"))
    rows.append(("cache", str(cache.directory())))
    return [f"{name:<6} {text}" for name, text in rows]


def _verdict(card: cuda.Card) -> str:
    major, minor = card.capability
    facts = f"{card.model}, {card.memory / 2**30:.0f} GiB, compute capability {major}.{minor}"
    if card.obstacle:
        return f"not usable: {card.model}: {card.obstacle}"
    try:
        with closing(cuda.Gpu(card)) as gpu:
            return f"usable: {facts}, {gpu.free_memory() / 2**30:.0f} GiB free"
    except cuda.GpuError as error:
        return f"not usable: {facts}: {error}"
