"""Tests of which cards a process takes for its own, and which it passes on. No driver starts."""

import os

import pytest
import stand_in
from typer.testing import CliRunner

from secateur.cli.app import app
from secateur.cluster.transport.allocation import confinement, divide, own_share
from secateur.common.errors import GpuError
from secateur.runtime.hardware import choose_hardware
from secateur.studies.places import Demand, local_places
from secateur.targets import cuda, gpu, hip, kfd, rocm_libraries, vendors

ROCR, HIP, CUDA = stand_in.VARIABLES


@pytest.fixture
def machine(monkeypatch, tmp_path):
    def machine(*architectures, **variables):
        stand_in.show_cards(monkeypatch, tmp_path, architectures)
        monkeypatch.setattr(rocm_libraries, "_folders", list)
        monkeypatch.setattr(hip, "_runtime", hip._runtime.__wrapped__)
        inherit(monkeypatch, variables)

    return machine


def inherit(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


def seen():
    """The cards that HIP would find, by their place in the machine."""
    return [int(card.file[-3:]) - 128 for card in kfd.visible().values()]


@pytest.mark.parametrize(
    ("variables", "cards"),
    [
        ({}, [0, 1, 2, 3]),
        ({HIP: "3,1"}, [3, 1]),
        ({CUDA: "2"}, [2]),
        ({HIP: "1", CUDA: "2,3"}, [1]),
        ({HIP: "", CUDA: "0"}, []),
        ({CUDA: ""}, []),
        ({HIP: "1,1,0"}, [1, 0]),
        ({HIP: "1,-1,0"}, [1]),
        ({HIP: "1, 0"}, [1]),
        ({HIP: "2,4,0"}, [2]),
        ({HIP: "GPU-ab02000000000000,0"}, [2, 0]),
        ({ROCR: ""}, []),
        ({ROCR: "3, 2"}, [3, 2]),
        ({ROCR: "1,1,0"}, [1]),
        ({ROCR: "gpu-AB03,0"}, [3, 0]),
        ({ROCR: "2,3", HIP: "1"}, [3]),
        ({ROCR: "2,3", CUDA: "2,3"}, []),
    ],
    ids=str,
)
def test_each_worker_gets_one_of_the_cards_that_hip_would_show(
    machine, monkeypatch, variables, cards
):
    machine(*["gfx942"] * 4, **variables)
    assert seen() == cards
    parts = [divide([own_share()] * 5, index).gpus for index in range(5)]
    theirs = []
    for given in [confinement(part) for part in parts]:
        inherit(monkeypatch, given)
        theirs.append(seen())
    assert theirs == [[card] for card in cards] + [[]] * (5 - len(cards))


def test_tasks_that_a_batch_system_gave_different_cards_keep_them(machine, monkeypatch):
    machine("gfx90a", "gfx90a")
    shares = []
    for card in "01":
        monkeypatch.setenv(ROCR, card)
        shares.append(own_share())
    assert [divide(shares, index).gpus for index in range(2)] == [("0",), ("0",)]


def test_a_study_leaves_out_the_graphics_of_the_processor(machine):
    machine("gfx1100", "gfx1036")
    assert [place.card for place in local_places(own_share(), Demand.of("gpu", 1, None))] == ["0"]
    assert own_share().gpus == ("0",)


def test_cards_that_are_hidden_or_closed_say_so(machine, monkeypatch):
    machine("gfx90a", **{CUDA: ""})
    assert not gpu.may_have_cards()
    with pytest.raises(GpuError, match=r"all cards are hidden .*CUDA_VISIBLE_DEVICES is ''"):
        gpu.cards()
    monkeypatch.delenv(CUDA)
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert not gpu.may_have_cards()
    with pytest.raises(GpuError, match=r"may not open /dev/kfd and .*renderD128; .* render"):
        gpu.cards()


def test_beside_nvidias_cards_amds_are_used_only_if_those_are_hidden(machine, monkeypatch):
    machine("gfx1201", "gfx1036")
    monkeypatch.setattr(cuda, "device_files", lambda: ["/dev/nvidia0"])
    monkeypatch.setattr(cuda, "cards", list)
    monkeypatch.setattr(hip, "cards", lambda: ["AMD's"])
    assert (vendors.cards(), vendors.has_untried_cards()) == ([], False)
    assert confinement(own_share().gpus) == {CUDA: "0", HIP: ""}
    listing = CliRunner().invoke(app, ["devices"]).output
    assert "amd    not used: gfx1201; to use it instead of NVIDIA's, set " in listing
    assert "amd    not used: its architecture is gfx1036" in listing
    inherit(monkeypatch, {CUDA: "", HIP: "0"})
    assert (vendors.cards(), vendors.passed_over()) == (["AMD's"], [])
    assert confinement(own_share().gpus) == {CUDA: "", HIP: "0"}


@pytest.mark.parametrize("architectures", [(), ("gfx1036",)])
def test_without_such_a_card_auto_loads_nothing_and_says_nothing(
    machine, monkeypatch, architectures
):
    machine(*architectures)
    monkeypatch.setattr(hip, "_runtime", pytest.fail)
    hardware = choose_hardware("auto", None, 16)
    assert (hardware.threads, hardware.spare_cards(), own_share().gpus) == (16, [], ())
