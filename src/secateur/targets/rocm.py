"""Names AMD's architectures, and finds what compiling for them needs: a linker and ROCm's maths.

Nothing here calls the driver, so it all works on a machine without a card.
"""

import functools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from secateur.common.errors import GpuError, InputError

_WAVEFRONTS = {"gfx90a": 64, "gfx942": 64, "gfx1100": 32, "gfx1201": 32}
ARCHITECTURES = tuple(_WAVEFRONTS)  # a card runs only the code of its own
EXAMPLES = "gfx90a (MI200), gfx942 (MI300), gfx1100 (RX 7900) or gfx1201 (RX 9070)"
BLOCK_MEMORY = 64 * 1024 - 16  # bytes of a block's shared memory (LDS), less its barrier's count
_OLDEST_LLD = 15  # the first that reads code objects of version 5
_BITCODE = (
    "amdgcn/bitcode",
    "lib/amdgcn/bitcode",  # conda-forge
    "lib/llvm/lib/clang/*/lib/amdgcn/bitcode",
    "lib/*-linux-gnu/amdgcn/bitcode",  # Debian 12
    "lib/llvm-*/lib/clang/*/amdgcn/bitcode",  # Debian 13
)
_FALSE, _UINT8 = 0xC2, 0xCC  # tags of MessagePack; those of wider integers follow
_RESOURCES = {
    "vector": "vgpr_count",
    "scalar": "sgpr_count",
    "scratch": "private_segment_fixed_size",
    "shared": "group_segment_fixed_size",
    "vector spills": "vgpr_spill_count",
    "scalar spills": "sgpr_spill_count",
}


def is_named(architecture: str) -> bool:
    """Return whether a name is one of AMD's, supported or not."""
    return architecture.strip().lower().startswith("gfx")


def architecture_for(name: str) -> str:
    """Return the one of `ARCHITECTURES` whose code runs on a card such as `gfx90a:xnack-`."""
    if (plain := name.strip().lower().partition(":")[0]) not in ARCHITECTURES:
        raise InputError(f"an AMD GPU's architecture must be {EXAMPLES}, not {name!r}")
    return plain


def wavefront(architecture: str) -> int:
    """Return the number of threads that run in lockstep."""
    return _WAVEFRONTS[architecture_for(architecture)]


@functools.cache
def linker() -> Path:
    """Return ROCm's `ld.lld`, or else another that is recent enough."""
    too_old = ""
    for path in _linkers():
        try:
            said = subprocess.run([path, "--version"], capture_output=True, text=True).stdout
        except OSError:
            continue
        if version := re.search(r"LLD (\d+)", said):
            if int(version[1]) >= _OLDEST_LLD:
                return path
            too_old = f" ({path} is version {version[1]})"
    raise GpuError(
        f"code for an AMD GPU is linked by lld {_OLDEST_LLD} or newer, which was not found"
        f"{too_old}; set ROCM_PATH to ROCm's folder, or get it with 'apt install lld-19' or "
        "'conda install -c conda-forge lld'"
    )


def link(relocatable: bytes) -> bytes:
    """Make a code object that the driver can load. An undefined symbol is an error."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.o").write_bytes(relocatable)
        command = [str(linker()), "-shared", "--no-undefined", "kernel.o", "-o", "kernel.hsaco"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise GpuError(f"{linker()} failed: {' '.join(done.stderr.split())}")
        return Path(folder, "kernel.hsaco").read_bytes()


@functools.cache
def maths_library() -> bytes:
    """Return ROCm's maths library, OCML, as LLVM bitcode."""
    for root in _roots():
        for folder in _BITCODE:
            for path in sorted(root.glob(f"{folder}/ocml.bc")):
                return path.read_bytes()
    raise GpuError(
        "ROCm's maths library (ocml.bc) was not found; set ROCM_PATH to ROCm's folder, or get it "
        "with 'apt install rocm-device-libs' or 'conda install -c conda-forge rocm-device-libs'"
    )


def resources(code: bytes) -> dict[str, int]:
    """Return a kernel's registers, bytes of scratch and shared memory, and spilled registers."""
    return {name: _number(code, _place(code, key)) for name, key in _RESOURCES.items()}


def has_unbounded_stack(code: bytes) -> bool:
    """Return whether a kernel may need more scratch memory than its metadata says."""
    return code[_place(code, "uses_dynamic_stack")] != _FALSE


def _place(code: bytes, key: str) -> int:
    """Find a value in the note of a code object that has one kernel. The note is MessagePack."""
    label = f".{key}".encode()
    return code.index(label, code.index(b"amdhsa.kernels")) + len(label)


def _number(code: bytes, start: int) -> int:
    if (tag := code[start]) < 0x80:
        return tag
    return int.from_bytes(code[start + 1 : start + 1 + (1 << tag - _UINT8)], "big")


def _roots() -> Iterator[Path]:
    """Yield the folders where ROCm, or those of its parts that we need, may be installed."""
    given = os.environ.get("ROCM_PATH"), "/opt/rocm", os.environ.get("CONDA_PREFIX")
    yield from (Path(each).absolute() for each in (*given, sys.prefix, "/usr") if each)


def _linkers() -> Iterator[Path]:
    for root in _roots():
        yield from (root / folder / "ld.lld" for folder in ("llvm/bin", "lib/llvm/bin", "bin"))
    if found := shutil.which("ld.lld"):
        yield Path(found).absolute()
    for folder in os.get_exec_path():
        yield from sorted(Path(folder).absolute().glob("ld.lld-[0-9]*"), reverse=True)
