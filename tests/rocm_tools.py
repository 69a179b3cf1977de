"""AMD's tools, which `make rocm` installs and the Makefile names in ROCM_PATH."""

import os
from pathlib import Path

import pytest

from secateur.common.errors import GpuError
from secateur.targets import rocm


def missing(reason):
    """Skip the test. CI installs the tools, so there it fails."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{reason} (see 'make rocm')")


def require_compiler():
    try:
        rocm.linker()
        rocm.maths_library()
    except GpuError as error:
        missing(str(error))


def headers(*wanted):
    """The folder to include, which has these files, such as `hip/hip_runtime_api.h`."""
    for root in filter(None, (os.environ.get("ROCM_PATH"), "/opt/rocm", "/usr")):
        if all(Path(root, "include", name).is_file() for name in wanted):
            return Path(root, "include")
    return missing(f"{' and '.join(wanted)} not found")
