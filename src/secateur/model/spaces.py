"""The sets that solutions are drawn from."""

from dataclasses import dataclass

from secateur.model.checks import whole_number

MAX_SIZE = 2000  # an explorer's memory grows with the square of the size


@dataclass(frozen=True)
class Permutation:
    """Every order of the items `0 .. size - 1`. A solution holds the item at each position."""

    size: int

    def __post_init__(self) -> None:
        size = whole_number("the size of a Permutation", self.size, 1, MAX_SIZE)
        object.__setattr__(self, "size", size)
