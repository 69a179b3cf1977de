"""A function that was pickled is refused with its file, its line and the remedy."""

import linecache
import pickle
import runpy

import backends
import cloudpickle
import numpy as np
import pytest

from secateur.cluster.transport.shipping import pack, unpack
from secateur.common.errors import CompileError
from secateur.targets.device import Source

SCRIPT = """
import numpy as np

def backwards(out):
    for k in reversed(range(3)):
        out[0] += k

def allocating(out):
    out[0] = np.ones(out[0]).sum()
"""


def by_cluster(function, file):
    payload = pack(function)
    file.unlink()  # as on another machine
    linecache.clearcache()
    return unpack(payload)


def by_cloudpickle(function, file):
    return pickle.loads(cloudpickle.dumps(function))


@pytest.mark.parametrize("send", [by_cluster, by_cloudpickle])
@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("backwards", r"mine.py, line 5 \(for k in reversed.*count down"),
        ("allocating", r"mine.py, line 9 \(out.*a GPU cannot make arrays"),
    ],
)
def test_the_error_quotes_the_source(tmp_path, send, name, said):
    (file := tmp_path / "mine.py").write_text(SCRIPT)
    kernel = send(runpy.run_path(str(file))[name], file)
    with pytest.raises(CompileError, match=said):
        backends.gpu_program(Source({kernel: (np.dtype(np.int64),)}, {}))
