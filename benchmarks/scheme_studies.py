"""The cases of `schemes.py`. Each study is a function of the number of cores."""

import itertools
from typing import NamedTuple

PAPERS_BOUND = "bound=root-assignment"  # with the usual one, these tours take a few nodes
LARGE = {"flow shop": "ta023", "QAP": "nug18", "queens": "queens:18"}  # for a GPU
MIDDLING = {  # large enough for a GPU, yet a host thread can feed it the whole tree
    "flow shop": "ta021",
    "flow shop, Johnson": "ta026 bound=both",
    "QAP": "nug18",
    "queens": "queens:17",
    "ATSP": f"atex1 {PAPERS_BOUND}",
}
SMALL = {"flow shop": "ta029", "QAP": "nug17", "queens": "queens:16"}  # for a few CPU cores
SCHEMES = "ivm", "two-level", "active-set", "multi-pool", "offload"


class Case(NamedTuple):
    panel: str
    label: str | float
    instance: str
    device: str
    settings: dict
    threads: int | None = None
    goal: str = "prove"  # with the optimum as the cutoff; or else `find` or `enumerate`
    patience: float = 1  # times the usual time limit

    def kernels(self):
        """Return a key that is equal for cases that run the same compiled code."""
        is_nearby = self.device == "gpu" and self.settings.get("stealing") in ("ring", "hypercube")
        scheme = self.settings.get("scheme", "ivm")
        refills = scheme == "active-set" and "trigger" in self.settings
        return self.instance, self.device, scheme, is_nearby, refills, self.goal


def schemes(cores):
    for panel, name in MIDDLING.items():
        for scheme in SCHEMES:
            yield Case(panel, scheme, name, "gpu", {"scheme": scheme}, patience=2)


def levels(cores):
    names = "nug15", "nug20", "ftv47", "ta030 bound=johnson"
    for name in (*names, *(f"ta{number:03} bound=both" for number in (30, 21, 56, 81))):
        for scheme in ("ivm", "two-level"):
            yield Case(name, scheme, name, "gpu", {"scheme": scheme}, patience=1.5)


def stacks(cores):
    for panel, name in (SMALL | {"queens, plain": "queens:15 g=1"}).items():
        for threads in sorted({1, cores}):
            for scheme in ("ivm", "multi-pool", "active-set"):
                yield Case(panel, f"{scheme}, {threads}", name, "cpu", {"scheme": scheme}, threads)


def stealing(cores):
    for panel, name in SMALL.items():
        for policy in ("random", "ring", "largest", "honest"):
            yield Case(f"{panel}, threads", policy, name, "cpu", {"stealing": policy})
    for panel in SMALL:
        for policy in ("global", "hypercube", "ring"):
            yield Case(f"{panel}, GPU", policy, LARGE[panel], "gpu", {"stealing": policy})


def trigger(cores):
    for panel in ("flow shop", "queens"):
        for share in (None, 0, 0.01, 0.03, 0.1, 0.3, 0.6, 1):
            label = "self-tuning" if share is None else f"{share:.0%}"
            yield Case(panel, label, LARGE[panel], "gpu", {"trigger": share})


def deal(cores):
    instances = {"flow shop": "ta029", "queens": "queens:14 g=1"}
    for (panel, name), device in itertools.product(instances.items(), ("cpu", "gpu")):
        where = f"{panel}, {'threads' if device == 'cpu' else 'a GPU'}"
        for label, policy in (("stealing", None), ("static deal", "none")):
            settings = {"scheme": "multi-pool", "stealing": policy}
            yield Case(where, label, name, device, settings, patience=4)


def refill(cores):
    for panel in ("flow shop", "QAP", "queens"):
        name, plain = MIDDLING[panel], {"scheme": "active-set"}
        yield Case(panel, "no refill", name, "gpu", plain, patience=4)
        for share in (0.1, 0.3, 0.6, 0.9):
            yield Case(panel, f"trigger {share}", name, "gpu", {**plain, "trigger": share})
        yield Case(panel, "ivm", name, "gpu", {"scheme": "ivm"})


def explorers(cores):
    for panel in SMALL:
        for count in (None, *(4**power for power in range(5, 10))):
            label = f"{count:,}" if count else "default"
            yield Case(panel, label, LARGE[panel], "gpu", {"explorers": count})


def threads(cores):
    for panel, name in (SMALL | {"ATSP": MIDDLING["ATSP"]}).items():
        for count in sorted({cores, *(2**power for power in range(cores.bit_length()))}):
            yield Case(panel, count, name, "cpu", {}, count)


def granularity(cores):
    pools = {"scheme": "multi-pool"}
    for size, times in ((15, 1), (13, 10_000)):
        panel, name = f"{size} queens, granularity {times:,}", f"queens:{size} g={times}"
        yield Case(panel, "one pool", name, "gpu", pools, 1, patience=10)
        yield Case(panel, "a pool a core", name, "gpu", pools, patience=5)
        yield Case(panel, "ivm on the GPU", name, "gpu", {"scheme": "ivm"})
        yield Case(panel, "stacks on threads", name, "cpu", pools)


def tours(cores):
    places = {"serial": ("cpu", 1), "threads": ("cpu", None), "GPU": ("gpu", None)}
    for label, (device, count) in places.items():
        yield Case("all 12! tours", label, "atsp-random:13", device, {}, count, "enumerate", 4)
    for name in ("br17", "atex1", "atsp-coin:18", "atsp-flow:17"):
        for label, (device, count) in places.items():
            yield Case(name, label, f"{name} {PAPERS_BOUND}", device, {}, count, "find", 3)
        settings = {"scheme": "active-set"}
        yield Case(
            name, "GPU, active-set", f"{name} {PAPERS_BOUND}", "gpu", settings, None, "find", 3
        )


def portfolio(cores):
    for name in ("ta029", "nug17", "ftv47"):
        for scheme in ("ivm", "portfolio"):
            yield Case(name, scheme, name, "cpu", {"scheme": scheme}, goal="find", patience=3)


_ALL = schemes, levels, granularity, stealing, trigger, explorers, tours, stacks, threads, portfolio
_ALL += deal, refill
STUDIES = {study.__name__: study for study in _ALL}
