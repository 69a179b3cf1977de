"""A machine with AMD's cards that compute nothing, and a comparison of ctypes with C's headers."""

import ctypes
import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

import rocm_tools

from secateur.targets import amdsmi, cuda, driver, gpu, hip, kfd, rocm_libraries, vendors

FOLDER = Path(__file__).parent
HEADERS = {hip: "hip/hip_runtime_api.h", amdsmi: "amd_smi/amdsmi.h"}
VARIABLES = "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"
_MACROS = "-D__HIP_PLATFORM_AMD__", "-D__HIP_DISABLE_CPP_FUNCTIONS__"
_BUILT = tempfile.TemporaryDirectory()
_LIBRARIES = {hip: ("hip.cpp", "libamdhip64.so.6"), amdsmi: ("amd_smi.cpp", "libamd_smi.so.27")}


def _build(module, source, output, *options):
    compiler = shutil.which("g++") or rocm_tools.missing("g++ not found")
    folders = "-isystem", rocm_tools.headers(HEADERS[module]), "-I", FOLDER
    command = compiler, "-std=c++20", *_MACROS, *folders, *options
    subprocess.run([*command, source, "-o", output := Path(_BUILT.name, output)], check=True)
    return output


@functools.cache
def _library(module):
    return _build(module, FOLDER / _LIBRARIES[module][0], _LIBRARIES[module][1], "-shared", "-fPIC")


def install(monkeypatch, module):
    """Have `hip` or `amdsmi` find its stand-in, and return that for the test to set."""
    path = _library(module)
    monkeypatch.setattr(rocm_libraries, "_folders", lambda: [str(path.parent)])
    for name in ["_runtime"] if module is hip else ["_library", "_start"]:
        monkeypatch.setattr(module, name, functools.cache(getattr(module, name).__wrapped__))
    return ctypes.CDLL(path)


def show_cards(monkeypatch, folder, architectures):
    """Have Linux show a processor and these cards, and none of NVIDIA's."""
    (folder / "dri").mkdir(parents=True)
    (folder / "kfd").touch()
    (folder / "nodes/0").mkdir(parents=True)
    (folder / "nodes/0/properties").write_text("cpu_cores_count 64\nsimd_count 0\n")
    for index, architecture in enumerate(architectures):
        digits = architecture.partition(":")[0][3:]
        version = int(digits[:-2]) * 10_000 + int(digits[-2]) * 100 + int(digits[-1], 16)
        (node := folder / "nodes" / str(index + 9)).mkdir()
        (node / "properties").write_text(
            f"simd_count 416\ngfx_target_version {version}\ndrm_render_minor {128 + index}\n"
            f"unique_id {0xAB00000000000000 + (index << 48)}\n"
        )
        (folder / "dri" / f"renderD{128 + index}").touch()
    monkeypatch.setattr(kfd, "DEVICES", folder)
    monkeypatch.setattr(kfd, "TOPOLOGY", folder / "nodes")
    monkeypatch.setattr(cuda, "device_files", list)
    monkeypatch.setattr(cuda, "may_have_cards", bool)
    monkeypatch.setattr(driver, "_started_by", None)
    monkeypatch.setattr(gpu, "_cards", functools.cache(vendors.cards))
    monkeypatch.setattr(gpu, "_tested", set())
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)


def machine(monkeypatch, folder, *architectures, version=60_443_484, wavefront=None):
    """Install the runtime with these cards, and return it for the test to ask."""
    show_cards(monkeypatch, folder, architectures)
    (runtime := install(monkeypatch, hip)).stand_in_reset(version)
    for index, architecture in enumerate(architectures):
        threads = wavefront or (64 if architecture.startswith("gfx9") else 32)
        uuid = b"ab%02x000000000000" % index if threads == 64 else b"XX"
        runtime.stand_in_add_card(architecture.encode(), threads, uuid)
    return runtime


def describe(kind):
    """Name a type of ctypes as describe.hpp names one of C."""
    if kind in (plain := {ctypes.c_void_p: "*", ctypes.c_char_p: "*char"}):
        return plain[kind]
    if issubclass(kind, ctypes._Pointer):
        target = kind._type_
        return "*" + (target.__name__ if issubclass(target, ctypes.Structure) else describe(target))
    if issubclass(kind, ctypes.Array):
        return f"bytes{ctypes.sizeof(kind)}"
    family = "float" if kind._type_ in "fd" else "int" if kind._type_.islower() else "uint"
    return f"{family}{ctypes.sizeof(kind)}"


def _declared(module):
    """Yield each of a module's declarations: its name, a line of C++ that asks, and our answer."""
    for name, kinds in module.PROTOTYPES.items():
        yield name, f"FUNCTION({name})", " ".join(map(describe, kinds))
    for name, value in module.CONSTANTS.items():
        yield name, f"CONSTANT({name})", str(value)
    for kind in vars(module).values():
        if isinstance(kind, type) and issubclass(kind, ctypes.Structure):
            yield (name := kind.__name__), f"STRUCTURE({name})", str(ctypes.sizeof(kind))
            for member, its in (each for each in kind._fields_ if not each[0].startswith("_")):
                ours = f"{getattr(kind, member).offset} {describe(its)}"
                yield f"{name}.{member}", f"MEMBER({name}, {member})", ours


@functools.cache
def _in_header(module, questions):
    source = Path(_BUILT.name, "ask.cpp")
    includes = f'#include <{HEADERS[module]}>\n#include "describe.hpp"\n'
    source.write_text(f"{includes}int main() {{ {questions} }}")
    said = subprocess.check_output([_build(module, source, "ask")], text=True)
    return dict(line.split("=") for line in said.splitlines())


def differences(module):
    """Return our declarations that differ from the header's, with both. An unknown name raises."""
    declared = list(_declared(module))
    errors = [f"CONSTANT({name})" for name in getattr(module, "CAUSES", ())]
    real = _in_header(module, " ".join([*(question for _, question, _ in declared), *errors]))
    return {name: (ours, real[name]) for name, _, ours in declared if ours != real[name]}
