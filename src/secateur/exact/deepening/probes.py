"""Plans probes: searches for a better solution among those that start as the incumbent does.

A step that holds the optimum may be several times as large as the proof, and tends to find it
last, in its largest subtree. But the optimum mostly shares its first few items with a good
solution. Finding it there first lowers the limit for all the rest of the step.
"""

LONGEST_PREFIX = 8
LEAST_STEP = 1_000_000  # nodes; before a smaller one there is too little to gain
STAKE = 1 / 3  # of the nodes that a step should take, what its probes may take

Prefix = tuple[int, ...]


class Probes:
    """Shortens the prefix from probe to probe, until the stake for the coming step is spent.

    As the incumbent comes down to the bound, that step shrinks, and the stake with it.
    """

    def __init__(self) -> None:
        self._too_large: set[Prefix] = set()  # they would only waste the stake of each later step
        self._prefix: Prefix | None = None
        self._spent = 0

    def plan(self, order: Prefix, step_nodes: float) -> tuple[Prefix, float] | None:
        """Return the next prefix and the nodes that it may take, or None if the step is due."""
        length = len(self._prefix) - 1 if self._prefix else min(LONGEST_PREFIX, len(order) - 1)
        prefix, left = order[:length], STAKE * step_nodes - self._spent
        is_open = not any(each[:length] == prefix for each in self._too_large)
        if prefix and is_open and left > 0 and step_nodes >= LEAST_STEP:
            self._prefix = prefix
            return prefix, left
        self._prefix, self._spent = None, 0
        return None

    def record(self, nodes: int, was_dropped: bool) -> None:
        """Note how the latest probe has ended."""
        self._spent += nodes
        if was_dropped and self._prefix:
            self._too_large.add(self._prefix)
