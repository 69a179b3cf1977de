"""Clusters across the ranks of an MPI job. Several hosts are only made up."""

import contextlib
import ipaddress
import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import sysconfig
import time

import psutil
import pytest
from clusters import HOST, PATIENCE, is_running, listening

import secateur as sc
from secateur.cluster.transport.allocation import HostAllocation, divide
from secateur.cluster.transport.network import VARIABLE, Interface, choose_addresses


@contextlib.contextmanager
def job(script, folder, ranks=2):
    """Run a script with MPICH's launcher for one host, which unlike its usual one opens no port."""
    launcher = shutil.which("mpiexec.gforker", path=sysconfig.get_path("scripts"))
    if launcher is None:
        pytest.skip("needs the package mpich")
    env = {**os.environ, "TMPDIR": str(folder), "UCX_TLS": "self,sm", "FI_PROVIDER": "shm"}
    env |= {"CUDA_VISIBLE_DEVICES": "0,1", "MPIEXEC_TIMEOUT": str(2 * PATIENCE)}
    (folder / "script.py").write_text(script)
    command = [launcher, "-n", str(ranks), sys.executable, "script.py"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, env=env, text=True, **pipes) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                if process.poll() is None:
                    for child in psutil.Process(process.pid).children():
                        child.kill()
            process.kill()


def answers_a_stranger(host, port, context):
    """Whether a server accepts a client without keys. Dask speaks first to whoever it accepts."""
    with socket.create_connection((host, port), PATIENCE) as plain:
        try:
            if context is None:
                plain.sendall(bytes(64))
                return plain.recv(1) not in (b"", b"\x15")  # the first byte of a TLS alert
            with context.wrap_socket(plain) as secure:
                return bool(secure.recv(1))
        except (ssl.SSLError, ConnectionError):
            return False


TWICE = """
import json, os, signal, time
from secateur.cluster.transport import mpi
from secateur.cluster.transport.connecting import connect

mpi.join_job()
signals = []
signal.signal(signal.SIGTERM, lambda *_: signals.append(1))
with connect("mpi") as workers:
    about = lambda: (os.getpid(), os.getppid(), os.environ["CUDA_VISIBLE_DEVICES"])
    facts = {m.name: workers.call(m, about).result() for m in workers.members()}
    print(json.dumps(facts), flush=True)
    while not signals:
        time.sleep(0.05)
    print(sum(workers.call(m, abs, -1).result() for m in workers.members()))
with connect("mpi", 3) as workers:
    print([m.threads for m in workers.members()])
    [workers.call(m, os._exit, 1).exception() for m in workers.members()]
    while not workers.failure:
        time.sleep(0.05)
    print(workers.failure)
"""


def test_ranks_serve_behind_tls_through_signals_and_two_searches(tmp_path):
    with job(TWICE, tmp_path) as process:
        workers = json.loads(process.stdout.readline() or pytest.fail(process.stderr.read()))
        (worker_0, rank_0, gpu_0), (worker_1, rank_1, gpu_1) = workers["rank-0"], workers["rank-1"]
        assert (gpu_0, gpu_1) == ("0", "1")
        if hasattr(os, "sched_getaffinity") and len(os.sched_getaffinity(0)) > 1:
            assert not os.sched_getaffinity(worker_0) & os.sched_getaffinity(worker_1)

        ports = [each for pid in (rank_0, rank_1, worker_0, worker_1) for each in listening(pid)]
        assert [host for host, _ in ports] == [HOST] * 3
        keyless = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        keyless.check_hostname, keyless.verify_mode = False, ssl.CERT_NONE
        assert not any(answers_a_stranger(*at, how) for at in ports for how in (None, keyless))
        assert [path.name for path in tmp_path.iterdir()] == ["script.py"]

        waiting = psutil.Process(rank_1)
        waiting.cpu_percent()
        time.sleep(0.5)
        assert waiting.cpu_percent() < 20

        for pid in (worker_0, worker_1, rank_1):
            os.kill(pid, signal.SIGINT)
            os.kill(pid, signal.SIGTERM)
        os.kill(rank_0, signal.SIGTERM)
        output, errors = process.communicate(timeout=PATIENCE)
    assert output.splitlines() == ["2", "[3, 3]", "every worker of the cluster has died"]
    assert (errors, process.returncode) == ("", 0)
    assert not any(map(is_running, (worker_0, worker_1, rank_0, rank_1)))


IMPORTS_MPI = """
import helper
from secateur.cluster.transport import shipping
from secateur.cluster.transport.connecting import connect

with connect("mpi") as workers:
    payload, ask = shipping.pack(helper), lambda payload: shipping.unpack(payload).size()
    print([workers.call(m, ask, payload).result(60) for m in workers.members()])
"""


def test_a_worker_that_imports_mpi_is_a_job_of_its_own(tmp_path):
    helper = "from mpi4py import MPI\ndef size():\n    return MPI.COMM_WORLD.size\n"
    (tmp_path / "helper.py").write_text(helper)
    with job(IMPORTS_MPI, tmp_path) as process:
        assert process.communicate(timeout=PATIENCE) == ("[1, 1]\n", "")


OVERHEARD = """
import pickle
from mpi4py import MPI
from secateur.cluster.transport.connecting import connect

def dumps(message, *protocol):
    with open(f"sent-{MPI.COMM_WORLD.rank}", "ab") as log:
        log.write(payload := pickle.dumps(message, *protocol))
    return payload

MPI.pickle.__init__(dumps, pickle.loads)
with connect("mpi") as workers:
    print(sum(workers.call(m, abs, -1).result() for m in workers.members()))
"""


def test_only_certificates_cross_mpi(tmp_path):
    with job(OVERHEARD, tmp_path, ranks=3) as process:
        assert process.communicate(timeout=PATIENCE) == ("3\n", "")
    for rank in range(3):
        sent = (tmp_path / f"sent-{rank}").read_bytes()
        assert b"PRIVATE KEY" not in sent
        assert b"BEGIN CERTIFICATE" in sent


BAD_INPUT = """
import sys
from secateur.cluster.transport import mpi

mpi.join_job_if_asked(["solve", "missing.tsp", "--cluster", "mpi"])
print("error: no such file", file=sys.stderr, flush=True)
"""


@pytest.mark.parametrize("ending", ["sys.exit(2)", "import os; mpi.leave(); os._exit(2)"])
def test_bad_input_gives_one_message_and_ends_every_rank(ending, tmp_path):
    with job(BAD_INPUT + ending, tmp_path) as process:
        output, errors = process.communicate(timeout=PATIENCE)
    # If rank 0 is the first to exit, the launcher ends the other and lists their statuses.
    said = [line for line in (output + errors).splitlines() if not line.startswith("[0]")]
    assert (said, errors.splitlines()[0]) == (["error: no such file"], "error: no such file")
    assert process.returncode == 2


def test_unbound_ranks_divide_the_host():
    given = [HostAllocation(tuple(range(8)), 8, ("0", "1"))] * 3
    assert [divide(given, rank) for rank in range(3)] == [
        HostAllocation((0, 1, 2), 3, ("0",)),
        HostAllocation((3, 4, 5), 3, ("1",)),
        HostAllocation((6, 7), 2, ()),
    ]


def test_what_the_launcher_has_bound_stands():
    confined = [
        HostAllocation((2 * k, 2 * k + 1), 2, ("0",), (f"/dev/nvidia{k}",)) for k in range(2)
    ]
    assert divide(confined, 1) == HostAllocation((2, 3), 2, ("0",))
    by_socket = [HostAllocation((0, 1), 2, ()), HostAllocation((2, 3), 2, ())] * 2
    assert [divide(by_socket, rank).cores for rank in range(4)] == [(0,), (2,), (1,), (3,)]


def test_too_few_cores_are_shared_and_a_quota_is_divided():
    assert divide([HostAllocation((0, 1), 2, ())] * 3, 2) == HostAllocation((0,), 1, ())
    assert divide([HostAllocation(tuple(range(8)), 2, ())] * 2, 1) == HostAllocation(
        (4, 5, 6, 7), 1, ()
    )


def hosts(**patterns):
    """Two hosts, with their numbers in place of `{}`."""
    patterns = {"lo": "127.0.0.1/8", "docker0": "172.17.0.1/16", **patterns}
    return {
        f"node{k}": [
            Interface(name, ipaddress.IPv4Interface(pattern.format(k)), 1000)
            for name, pattern in patterns.items()
        ]
        for k in (1, 2)
    }


def test_the_choice_of_a_network(monkeypatch):
    monkeypatch.delenv(VARIABLE, raising=False)
    both = hosts(eth0="10.0.0.{}/24", ib0="10.1.0.{}/24")
    assert choose_addresses({"node1": both["node1"]}) == {"node1": HOST}
    assert choose_addresses(both) == {"node1": "10.1.0.1", "node2": "10.1.0.2"}
    assert choose_addresses(hosts(eth0="10.{}.0.9/24"))["node2"] == "10.2.0.9"
    with pytest.raises(sc.InputError, match=VARIABLE):
        choose_addresses(hosts())
    monkeypatch.setenv(VARIABLE, "eth0")
    assert choose_addresses(both)["node2"] == "10.0.0.2"
    monkeypatch.setenv(VARIABLE, "eth1")
    with pytest.raises(sc.InputError, match="node1 has only: docker0, eth0, ib0"):
        choose_addresses(both)
