"""Reaching and starting clusters, calling their workers, and sending problems there."""

import concurrent.futures
import dataclasses
import importlib
import os
import signal
import socket
import subprocess
import sys
import threading
import time
import types

import numpy as np
import pytest
from clusters import HOST, PATIENCE, Cluster, is_running, listening, wait_until

import secateur as sc
from secateur.cluster.transport import connecting, privacy
from secateur.cluster.transport.connecting import connect
from secateur.cluster.transport.dask_workers import Connection, Lost
from secateur.cluster.transport.keys import make_keys
from secateur.cluster.transport.shipping import pack, unpack
from secateur.model.task import Task
from secateur.targets import records
from secateur.targets.capture import capture, hooks
from secateur.targets.device import Source


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    monkeypatch.setattr(connecting, "REACH_SECONDS", PATIENCE)
    monkeypatch.setattr(connecting, "_GREETING_SECONDS", PATIENCE)


@pytest.fixture(scope="module")
def shared():
    with Cluster(workers=1) as cluster:
        yield cluster


@pytest.fixture
def alone(shared):
    """Calls to the one worker of the shared cluster."""
    with connect(shared.address) as dask_workers:
        yield lambda *call: dask_workers.call(dask_workers.members()[0], *call)


def member_at(dask_workers, worker):
    return wait_until(lambda: [m for m in dask_workers.members() if m.address == worker.address])[0]


def test_every_worker_is_a_member_and_gets_its_own_calls():
    with Cluster(workers=6, threads=3) as cluster, connect(cluster.address) as dask_workers:
        assert len({member.name for member in dask_workers.members()}) == 6
        assert {member.threads for member in dask_workers.members()} == {3}
        for worker in cluster.workers:
            assert (
                dask_workers.call(member_at(dask_workers, worker), os.getpid).result() == worker.pid
            )


def test_a_call_gives_the_exception_of_its_function(alone):
    def unpicklable():
        raise KeyError(threading.Lock())

    error = alone(int, "x").exception()
    assert isinstance(error, ValueError)
    assert "Traceback" in str(error.__cause__)
    assert "KeyError" in str(alone(unpicklable).exception())
    assert "SystemExit" in str(alone(sys.exit, 3).exception())
    assert isinstance(alone(threading.Lock).exception(), TypeError)
    assert isinstance(alone(len, threading.Lock()).exception(), TypeError)
    assert alone(len, "ab").result() == 2


@pytest.mark.filterwarnings("error::UserWarning")
def test_large_arguments_and_results_travel(alone):
    values = np.arange(1_500_000)
    assert np.array_equal(alone(np.negative, values).result(), -values)


def test_calls_overlap_on_a_worker_with_one_thread(alone):
    def meet():
        return vars(sys).setdefault("meeting", threading.Barrier(4)).wait(PATIENCE)

    calls = [alone(meet) for _ in range(4)]
    assert sorted(call.result() for call in calls) == [0, 1, 2, 3]


@pytest.mark.parametrize("is_direct", [True, False])
def test_a_call_that_kills_its_worker_is_lost_and_not_run_again(is_direct, monkeypatch):
    async def only_the_scheduler(self, request=Connection.request, **message):
        if self._address != cluster.address:
            raise OSError("no route")
        return await request(self, **message)

    if not is_direct:
        monkeypatch.setattr(Connection, "request", only_the_scheduler)
    with Cluster(workers=2) as cluster, connect(cluster.address) as dask_workers:
        victim, other = dask_workers.members()
        wait_until(lambda: bool(dask_workers._members[victim].connection) == is_direct)
        assert isinstance(dask_workers.call(victim, os._exit, 1).exception(), Lost)
        wait_until(lambda: dask_workers.members() == [other])
        assert isinstance(dask_workers.call(victim, os.getpid).exception(), Lost)
        assert is_running(dask_workers.call(other, os.getpid).result())
        assert dask_workers.failure is None


def test_a_worker_that_restarts_at_its_address_is_a_new_member():
    notices = []
    with Cluster() as cluster, connect(cluster.address, 2, notices.append) as dask_workers:
        assert "waiting for workers" in notices[0]
        first = cluster.add(name="a")
        old = member_at(dask_workers, first)
        first.kill()
        wait_until(lambda: not dask_workers.members())
        new = member_at(
            dask_workers, cluster.add(name="a", port=int(old.address.rpartition(":")[2]))
        )
        assert (old.name, new.name, new.threads) == ("a", "a#2", 2)
        assert isinstance(dask_workers.call(old, os.getpid).exception(), Lost)


def test_a_frozen_worker_holds_up_neither_cancelling_nor_closing():
    with Cluster(workers=2) as cluster:
        with connect(cluster.address) as dask_workers:
            frozen, awake = (member_at(dask_workers, worker) for worker in cluster.workers)
            wait_until(lambda: dask_workers._members[frozen].connection)
            cluster.workers[0].freeze()
            cancelled = dask_workers.call(frozen, len, bytes(8_000_000))
            assert dask_workers.call(awake, len, "ab").result() == 2
            assert cancelled.cancel()
            assert concurrent.futures.wait([cancelled], PATIENCE).done
            wait_until(lambda: not dask_workers._members[frozen].tasks)
            pending = dask_workers.call(frozen, os.getpid)
        assert isinstance(pending.exception(PATIENCE), Lost)
        assert isinstance(dask_workers.call(awake, os.getpid).exception(0), Lost)
        assert dask_workers.failure is None


def test_the_end_of_the_scheduler_is_a_failure():
    with Cluster(workers=1) as cluster, connect(cluster.address) as dask_workers:
        call = dask_workers.call(dask_workers.members()[0], time.sleep, PATIENCE)
        cluster.scheduler.kill()
        assert "is gone" in str(wait_until(lambda: dask_workers.failure))
        assert isinstance(call.exception(), Lost)
        wait_until(lambda: not dask_workers.members())


def test_a_users_client_is_left_open(shared):
    import distributed

    with distributed.Client(shared.address, timeout=PATIENCE, set_as_default=False) as client:
        with connect(client) as dask_workers:
            assert dask_workers.call(dask_workers.members()[0], abs, -1).result() == 1
        assert client.submit(abs, -2).result() == 2
    with pytest.raises(sc.InputError, match="not connected"), connect(client):
        pass


def test_a_cluster_object_stands_for_its_scheduler(shared):
    with connect(type("Deployed", (), {"scheduler_address": shared.address})()) as dask_workers:
        assert len(dask_workers.members()) == 1


def test_a_worker_with_another_version_is_refused():
    notices = []
    with Cluster(workers=1) as cluster:
        with connect(cluster.address, None, notices.append) as dask_workers:
            cluster.add(version="0.0")
            assert "has secateur 0.0" in wait_until(lambda: notices)[0]
            assert len(dask_workers.members()) == 1
        with pytest.raises(sc.InputError, match=r"has secateur 0\.0"), connect(cluster.address):
            pass


@pytest.mark.parametrize(
    "cluster", ["", "local", "local:0", "local:x", "local:99999", "tcp://", f"{HOST}:70000", 4]
)
def test_a_bad_value_is_refused(cluster):
    with pytest.raises(sc.InputError, match="must be"), connect(cluster):
        pass


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(sc.InputError, match=r"\[cluster\]"), connect("local:1"):
        pass


@pytest.mark.parametrize("is_listening", [False, True])
def test_an_address_where_nothing_answers_is_refused(is_listening, monkeypatch):
    monkeypatch.setattr(connecting, "REACH_SECONDS", 0.2)
    with socket.socket() as mute:
        mute.bind((HOST, 0))
        if is_listening:
            mute.listen()
        address = f"{HOST}:{mute.getsockname()[1]}"
        with pytest.raises(sc.InputError, match="cannot reach"), connect(address):
            pass


def test_a_tls_address_takes_its_keys_from_the_configuration(tmp_path):
    import dask

    from secateur.cluster.transport import servers

    keys, file = make_keys(), tmp_path / "keys.pem"
    file.write_text("".join(keys))
    settings = {f"distributed.comm.tls.{key}": str(file) for key in ("ca-file", "client.cert")}
    with servers.scheduler(HOST, keys) as address:
        with pytest.raises(sc.InputError, match="needs keys"), connect(address):
            pass
        with dask.config.set(settings), connect(address) as dask_workers:
            assert dask_workers.failure is None


@pytest.fixture
def dialled(monkeypatch):
    """The addresses that would have been called. Nothing is, and no name is looked up."""
    addresses = []

    def dask_workers(address, *_):
        addresses.append(address)
        raise OSError("a mock")

    monkeypatch.setattr(connecting, "DaskWorkers", dask_workers)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("a name lookup"))
    monkeypatch.delenv(privacy.VARIABLE, raising=False)
    return addresses


def client_of(address):
    scheduler = types.SimpleNamespace(address=address)
    return types.SimpleNamespace(scheduler=scheduler, connection_args={}, submit=None)


@pytest.mark.parametrize(
    "cluster",
    [
        "tcp://head.invalid:8786",
        "head.invalid:8786",
        "192.0.2.1:8786",
        "tcp://[2001:db8::1]:8786",
        "127.0.0.1.invalid:8786",
        "localhost.invalid:8786",
        client_of("tcp://192.0.2.1:8786"),
        client_of("ws://192.0.2.1:8786"),
        type("Deployed", (), {"scheduler_address": "tcp://192.0.2.1:8786"})(),
    ],
)
def test_another_machine_needs_tls_or_consent(cluster, dialled, monkeypatch):
    monkeypatch.setenv(privacy.VARIABLE, "0")
    with pytest.raises(sc.InputError, match=f"no TLS.*{privacy.VARIABLE}=1"), connect(cluster):
        pass
    assert not dialled
    monkeypatch.setenv(privacy.VARIABLE, "1")
    with pytest.raises(sc.InputError, match="a mock"), connect(cluster):
        pass


@pytest.mark.parametrize(
    "cluster", ["localhost:1", "tcp://127.0.0.2:1", "[::1]:1", client_of("tls://192.0.2.1:1")]
)
def test_this_machine_and_tls_need_no_consent(cluster, dialled):
    with pytest.raises(sc.InputError, match="a mock"), connect(cluster):
        pass


def test_a_bare_address_elsewhere_uses_the_configured_keys(dialled, tmp_path):
    import dask

    (file := tmp_path / "keys.pem").write_text("".join(make_keys()))
    settings = {f"distributed.comm.tls.{key}": str(file) for key in ("ca-file", "client.cert")}
    with dask.config.set(settings), pytest.raises(sc.InputError), connect("head.invalid:1"):
        pass
    assert dialled == ["tls://head.invalid:1"]


def test_a_worker_elsewhere_without_tls_is_called_through_the_scheduler(shared, monkeypatch):
    called, request = set(), Connection.request
    monkeypatch.setattr(privacy, "may_call", lambda address: address == shared.address)
    monkeypatch.setattr(
        Connection, "request", lambda self, **m: called.add(self._address) or request(self, **m)
    )
    with connect(shared.address) as dask_workers:
        assert dask_workers.call(dask_workers.members()[0], abs, -1).result() == 1
    assert called == {shared.address}


def test_local_workers_are_quiet_private_and_tidy(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", None)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6")
    before = listening(os.getpid())
    with connect("local:2") as dask_workers:
        members = sorted(dask_workers.members(), key=lambda member: member.name)
        pids = [dask_workers.call(member, os.getpid).result() for member in members]
        for member, pid, gpus in zip(members, pids, ["4,5", "6"], strict=True):
            os.kill(pid, signal.SIGINT)
            os.kill(pid, signal.SIGTERM)
            assert dask_workers.call(member, os.getenv, "CUDA_VISIBLE_DEVICES").result() == gpus
            assert [f"tls://{host}:{port}" for host, port in listening(pid)] == [member.address]
        assert [host for host, _ in listening(os.getpid()) - before] == [HOST]
        assert not list(tmp_path.iterdir())
        os.kill(pids[0], signal.SIGSTOP)
    assert not any(map(is_running, pids))
    assert listening(os.getpid()) <= before
    assert capfd.readouterr() == ("", "")


def test_a_local_worker_that_cannot_start_says_why(tmp_path, monkeypatch):
    importlib.import_module("secateur.cluster.transport.servers")
    (tmp_path / "dask.py").write_text("raise ImportError('broken')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(sc.InputError, match=r"local-0 ended .* broken"), connect("local:1"):
        pass


UNGUARDED = """
import os, signal, sys
from secateur.cluster.transport.connecting import connect
assert not {"dask", "distributed", "mpi4py"} & set(sys.modules)
with connect("local:1") as workers:
    print(workers.call(workers.members()[0], os.getpid).result(), flush=True)
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_local_workers_end_with_a_killed_coordinator(tmp_path):
    (script := tmp_path / "script.py").write_text(UNGUARDED)
    env = {**os.environ, "TMPDIR": str(tmp_path)}
    run = subprocess.run([sys.executable, script], capture_output=True, env=env, timeout=PATIENCE)
    assert (run.returncode, run.stderr) == (-signal.SIGKILL, b"")
    wait_until(lambda: not is_running(int(run.stdout)))
    assert list(tmp_path.iterdir()) == [script]


def kernel():
    return hooks.root, hooks.extend, hooks.branch, hooks.bounds, hooks.cost, hooks.weight


def identity(task):
    """What the cache's key is made from."""
    source = Source({kernel: (task.packed.dtype,)}, task.hooks())
    return capture(source).fingerprint(), task.packed.tobytes()


TABLE = np.arange(36).reshape(6, 6) % 7 + 1
BUILT_IN = {
    "flowshop": lambda: sc.read("ta001", bound="both"),
    "qap": lambda: sc.qap(TABLE, TABLE.T),
    "tsp": lambda: sc.tsp(TABLE + TABLE.T),
    "atsp": lambda: sc.read("atsp-random:8"),
    "knapsack": lambda: sc.knapsack([3, 4, 5], [2, 3, 4], 5),
    "queens": lambda: sc.queens(6),
    "perceptron": lambda: sc.perceptron(9, 9),
}


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_problem_keeps_its_compiled_code(name):
    task = Task(BUILT_IN[name]())
    expected = identity(task)
    assert expected[0] is not None
    prepared = unpack(pack(task))
    assert identity(prepared) == identity(unpack(pack(dataclasses.replace(task)))) == expected
    assert prepared.packed.ctypes.data % records.ALIGNMENT == 0


OWN_MODULES = {
    "own_weights": "import own_model\nSCALE = 3\ndef weigh(x):\n    return SCALE * x\n",
    "own_model": """
from typing import NamedTuple
import own_weights
class Data(NamedTuple):
    offset: int
def cost(data, order):
    return own_weights.weigh(order[0]) + data.offset
""",
}


def test_a_users_modules_travel_to_a_worker_that_lacks_them(alone, tmp_path, monkeypatch):
    for name, source in OWN_MODULES.items():
        (tmp_path / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    own = importlib.import_module("own_model")
    problem = sc.Problem(sc.Permutation(3), data=own.Data(1), cost=own.cost)
    payload = pack(problem)
    assert isinstance(alone(importlib.import_module, "own_model").exception(), ImportError)
    assert alone(lambda: unpack(payload).evaluate([2, 0, 1])).result() == 7
    assert identity(Task(unpack(payload))) == identity(Task(problem))
    assert unpack(pack(pytest.approx)) is pytest.approx


@pytest.mark.parametrize(
    ("file", "is_installed"),
    [
        ("kit/kit.py", True),
        ("kit/kit/__init__.py", True),
        ("kit/kit/a,b/kit.py", True),
        ("kit/mine.py", False),
        ("mine/kit.py", False),
    ],
)
def test_a_folder_of_pips_may_hold_the_users_files_too(file, is_installed, tmp_path, monkeypatch):
    (tmp_path / "kit-1.dist-info").mkdir()
    record = 'kit/kit.py,,\nkit/kit/__init__.py,,\n"kit/kit/a,b/kit.py",,\n'
    (tmp_path / "kit-1.dist-info" / "RECORD").write_text(record)
    name = file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    module = type(sys)(name)
    module.__file__, module.content = str(tmp_path / file), "sent whole"
    monkeypatch.setitem(sys.modules, name, module)
    assert (b"sent whole" not in pack(module)) == is_installed


def test_what_cannot_be_pickled_is_bad_input():
    lock = threading.Lock()
    with pytest.raises(sc.InputError, match=r"cannot be sent .*lock"):
        pack(lambda: lock)
