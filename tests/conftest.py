import gc
import os
import signal
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import secateur as sc
from secateur.common.errors import GpuError
from secateur.common.signals import ENDINGS
from secateur.results.verify.files import read_solution
from secateur.targets.compiler import reuse

ROOT = Path(__file__).parent.parent
os.environ.setdefault("SECATEUR_CACHE", str(ROOT / ".pytest_cache" / "code"))
os.environ.setdefault("SECATEUR_COMPILE", "exact")  # or small problems would test no compiled code
# Or each of thousands of tiny searches would begin by zeroing some huge pages of its table.
os.environ["NUMPY_MADVISE_HUGEPAGE"] = "0"
np._core.multiarray._set_madvise_hugepage(False)
reuse.MAX_REBUILDS = 120  # memory for time: each fresh start lowers the engine's helpers again
gc.set_threshold(200_000)  # the compiler makes many small objects, and most of the time is its

settings.register_profile(
    "seeded", deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    from secateur.targets import cuda, gpu

    if item.get_closest_marker("gpu"):
        try:
            card = gpu.cards()[0]
        except GpuError as error:
            pytest.skip(f"needs a GPU: {error}")
        if item.get_closest_marker("nvidia") and card.vendor != cuda.VENDOR:
            pytest.skip("needs a card of NVIDIA's")


@pytest.fixture(scope="session")
def data():
    """Public instances, which are not part of this repository."""
    folder = Path(os.environ.get("SECATEUR_DATA", ROOT.parent / "shared" / "data"))
    if not (folder / "optima.csv").exists():
        pytest.skip(f"the public instances are not in {folder}; SECATEUR_DATA names their folder")
    return folder


@pytest.fixture
def general_code(monkeypatch):
    """Compile once for all sizes. This is for functions whose exact code another test runs."""
    monkeypatch.setenv("SECATEUR_COMPILE", "general")


@pytest.fixture
def read(tmp_path):
    """`sc.read`, given the content of a TSPLIB file."""

    def read(content, **options):
        path = tmp_path / "cities.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return sc.read(path, **options)

    return read


@pytest.fixture
def read_start(tmp_path):
    """`read_solution`, given the content of a file."""

    def read_start(content, problem):
        (tmp_path / "start").write_text(content)
        return read_solution(tmp_path / "start", problem)

    return read_start


@pytest.fixture(autouse=True)
def own_signals():
    """A command that runs in this process leaves its handlers behind, which would end it later."""
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, *ENDINGS)}
    yield
    for number, handler in before.items():
        if signal.getsignal(number) is not handler:
            signal.signal(number, handler)


@pytest.fixture(params=["walks", "ways in"])
def either_bound_on_tours(request, monkeypatch):
    """Give a small tour with time windows the bound of large ones, and then its own."""
    if request.param == "walks":
        monkeypatch.setattr("secateur.problems.tsptw.prizes.FEW_PLACES", 0)
