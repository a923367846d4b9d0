"""Stalls, stopped processes, failed Pythons and stacks, with real supervisors and real processes.

The supervisor's waits are a twentieth of their usual length, so a stall takes 1.5 seconds.
"""

import contextlib
import os
import shutil
import signal
import socket
import struct
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from harness.cli import eventually
from harness.sandbox import path_with_jax
from harness.server import script
from harness.supervisors import Run, gate, is_alive

HASTY = ("--patience-scale", "0.05")
STALLED = 142

TRAINER = """
import itertools, os, sys, threading, time
RANK, STEPS = int(os.environ["RANK"]), itertools.count()

def train(until):
    while not os.path.exists(until):
        print("step", next(STEPS), flush=True)
        time.sleep(0.02)

def wait_for(name):
    while not os.path.exists(name):
        time.sleep(0.2)

def for_a_while():
    end = time.monotonic() + 4
    return iter(lambda: time.monotonic() < end, False)

def all_reduce():
    threading.Event().wait()
"""


def trainer(text):
    return [sys.executable, "-c", TRAINER + textwrap.dedent(text)]


@pytest.fixture
def make(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield lambda size: stack.enter_context(Run(tmp_path_factory.mktemp("run"), size))


def await_pace(worker):
    """Once the leader has heard of a few different steps, it has seen enough for a pace."""
    seen = set()
    eventually(lambda: seen.add(worker.ask()["attempts"][-1].get("last_step")) or len(seen) > 5)


def stall_of(worker):
    return worker.ask().get("stall")


def test_a_deadlock_is_only_reported_and_the_mark_clears(make):
    run = make(2)
    leader, _ = run.start(trainer("train('hang'); wait_for('resume'); train('end')"), *HASTY)
    await_pace(leader)
    run.signal("hang")
    assert "since step" in eventually(lambda: stall_of(leader))["summary"]
    run.signal("resume")
    eventually(lambda: not stall_of(leader))
    run.signal("end")
    assert run.wait() == [0, 0]
    assert leader.message["restarts"] == 0


def test_a_timeout_saves_the_stacks_and_names_the_odd_worker(make):
    run = make(3)
    program = """
        def read_batch():
            time.sleep(9999)
        train("hang")
        read_batch() if RANK == 2 else all_reduce()
    """
    leader, *_ = run.start(trainer(program), *HASTY, "--hang-timeout", "2")
    for worker in run.workers:
        worker.await_line("step 1")
    run.signal("hang")
    assert run.wait() == [STALLED] * 3
    (attempt,) = leader.message["attempts"]
    assert (attempt["failure"]["kind"], attempt["failure"]["worker"]["index"]) == ("stalled", 2)
    for text in (attempt["stacks"], leader.text("err")):
        odd, usual = text.split("2 of 3 workers")
        assert "1 of 3 workers (pod-2)" in odd
        assert ("read_batch (" in odd, "all_reduce (" in usual) == (True, True)


def test_a_stopped_process_restarts_the_run_without_any_flag(make):
    run = make(2)
    program = """
        if os.environ["SLIPWAY_RESTARTS"] == "0":
            print("step 0", flush=True)
            all_reduce()
    """
    leader, other = run.start(trainer(program), *HASTY, "--max-restarts", "1")
    leader.await_line("step 0")
    other.await_line("step 0")
    stopped = int(other.text("state/group"))
    os.kill(stopped, signal.SIGSTOP)
    assert run.wait() == [0, 0]
    first, _ = leader.message["attempts"]
    assert (first["failure"]["kind"], first["failure"]["worker"]["index"]) == ("stopped", 1)
    assert "stopped by a signal" in first["stacks"]
    assert not is_alive(stopped)


PAUSES = {
    "a compile": "for _ in for_a_while(): pass",
    "a save": """
        with open("checkpoint", "wb", buffering=0) as file:
            for _ in for_a_while():
                file.write(bytes(50_000))
                time.sleep(0.05)
    """,
    "a caught exception": """
        import traceback
        try:
            1 / 0
        except ZeroDivisionError:
            traceback.print_exc()
        os.system(sys.executable + " -c 1/0")
    """,
    "pdb": """
        import pdb
        keys, keyboard = os.pipe()
        threading.Timer(4, os.write, [keyboard, b"c\\n"]).start()
        pdb.Pdb(stdin=open(keys), stdout=sys.stdout).set_trace()
    """,
    "ptrace": """
        import ctypes, signal
        TRACE_ME = 0
        if (child := os.fork()) == 0:
            ctypes.CDLL(None).ptrace(TRACE_ME, 0, 0, 0)
            os.kill(os.getpid(), signal.SIGSTOP)
        time.sleep(4)
        os.kill(child, signal.SIGKILL)
    """,
    "a daemon that does the work": """
        work = "timeout 4 sh -c 'while :; do :; done'; touch done"
        os.spawnlp(os.P_WAIT, "setsid", "setsid", "--fork", "sh", "-c", work)
        wait_for("done")
    """,
    "a script that goes on to sleep": "os.execvp('sleep', ['sleep', '4'])",
}


def test_no_pause_of_a_healthy_run_meets_even_a_short_timeout(make):
    """They all run at once, which makes the machine busy too. The deadlock is the control."""
    runs = {}
    for name, pause in {**PAUSES, "a deadlock": "all_reduce()"}.items():
        runs[name] = make(1)
        program = "train('pause')\n" + textwrap.dedent(pause) + "\nprint('done')"
        runs[name].add(0, trainer(program), *HASTY, "--hang-timeout", "2")
    for run in runs.values():
        run.workers[0].await_line("step 9")
        run.signal("pause")
    codes = {name: run.wait() for name, run in runs.items()}
    assert codes == {name: [0] for name in PAUSES} | {"a deadlock": [STALLED]}


def test_a_worker_that_has_finished_waits_for_one_that_only_sleeps(make):
    run = make(2)
    run.start(gate("formed") + "[ $RANK = 0 ] || sleep 2", *HASTY, "--hang-timeout", "0.5")
    assert run.wait() == [0, 0]


def test_a_spinning_gpu_is_a_stall_and_a_working_one_is_not(make):
    run = make(1)
    script(run.folder / "bin" / "nvidia-smi", 'echo "$*" >> asked; cat figures')
    (run.folder / "figures").write_text("100, 40\n")
    (run.folder / "asked").touch()
    program = trainer("train('hang'); wait_for('spin')\nwhile True: pass")
    worker = run.add(0, program, *HASTY, env={"PATH": f"{run.folder}/bin:/usr/bin:/bin"})
    await_pace(worker)
    run.signal("hang")

    def asked():
        assert not stall_of(worker)
        return (run.folder / "asked").read_text().splitlines()

    eventually(lambda: len(asked()) >= 4)
    assert "--query-gpu=utilization.gpu,utilization.memory" in asked()[0]
    (run.folder / "figures").write_text("100, 0\n")
    run.signal("spin")
    eventually(lambda: stall_of(worker))


def test_tpus_are_asked_for_their_duty_cycle_by_grpc(make):
    def field(number, content):
        return bytes([number << 3 | 2, len(content)]) + content

    def get_metric(request, _):
        asked.append(request)
        chips = (field(3, field(3, b"\x09" + struct.pack("<d", it))) for it in duty_cycles)
        return field(1, request + b"".join(chips))

    asked, duty_cycles = [], [0, 87.5]
    methods = {"GetRuntimeMetric": grpc.unary_unary_rpc_method_handler(get_metric)}
    service = "tpu.monitoring.runtime.RuntimeMetricService"
    libtpu = grpc.server(
        ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler(service, methods)]
    )
    port = libtpu.add_secure_port("127.0.0.1:0", grpc.local_server_credentials())
    run = make(1)
    program = trainer("train('hang'); all_reduce()")
    libtpu.start()
    try:
        worker = run.add(0, program, *HASTY, env={"TPU_RUNTIME_METRICS_PORTS": str(port)})
        await_pace(worker)
        run.signal("hang")
        eventually(lambda: stall_of(worker) or len(asked) >= 4)
        assert not stall_of(worker)
        assert asked[0] == field(1, b"tpu.runtime.tensorcore.dutycycle.percent")
        duty_cycles[1] = 0
        eventually(lambda: stall_of(worker))
    finally:
        libtpu.stop(0).wait()


def stacks_of(worker):
    (answer,) = worker.ask("stacks")["workers"]
    return answer.get("stacks") or answer["problem"]


def test_stacks_come_from_forks_too_and_harm_no_process(make):
    run = make(1)
    program = """
        import subprocess
        def load(name):
            open(name, "w").close()
            wait_for("end")
        def without(name, *flags, first=""):
            text = f"import os, time; {first}open('{name}', 'w').close(); time.sleep(999)"
            return subprocess.Popen([sys.executable, *flags, "-c", text])
        if os.fork() == 0:
            load("forked")
            os._exit(0)
        others = [
            without("isolated", "-I"),
            without("closed", first="os.closerange(3, 99); file = open('data', 'w'); "),
        ]
        load("parent")
        assert [it.poll() for it in others] == [None, None]
        for it in others:
            it.kill()
    """
    worker = run.add(0, trainer(program))
    names = ("forked", "isolated", "closed", "parent")
    eventually(lambda: all((run.folder / name).exists() for name in names))
    eventually(lambda: stacks_of(worker).count("load (") == 2)
    assert stacks_of(worker).count("runs without the hook") == 2
    run.signal("end")
    assert worker.wait() == 0
    assert (run.folder / "data").read_text() == ""


def test_threads_are_read_under_the_interpreters_lock_while_the_main_one_waits(make):
    run = make(1)
    program = """
        import ctypes, faulthandler, signal
        def load():
            wait_for("end")
            os._exit(0)
        def wait_for_chips():
            libc = ctypes.CDLL(None)
            lock = ctypes.create_string_buffer(64)
            libc.pthread_mutex_lock(lock)
            libc.pthread_mutex_lock(lock)
        # The way that takes no lock can crash a Python with busy threads. Here it gives nothing.
        faulthandler.unregister(53)
        signal.signal(53, signal.SIG_IGN)
        threading.Thread(target=load).start()
        wait_for_chips()
    """
    worker = run.add(0, trainer(program))
    stacks = eventually(lambda: "wait_for_chips (" in (text := stacks_of(worker)) and text)
    assert stacks.split("Main thread")[1].split()[0] == "wait_for_chips"
    assert (stacks.count("Another thread"), "load (" in stacks) == (1, True)
    run.signal("end")
    assert worker.wait() == 0


@pytest.mark.parametrize(
    ("py_spy", "frame"),
    [
        ("printf 'Thread 1 (idle): \"MainThread\"\\n    spied (a.py:1)\\n'", "spied (a.py:1)"),
        ("echo Permission Denied >&2; exit 1", "wait_for ("),
    ],
    ids=["works", "is refused"],
)
def test_py_spy_is_tried_first(make, py_spy, frame):
    run = make(1)
    script(run.folder / "bin" / "py-spy", py_spy)
    program = trainer("print('ready', flush=True); wait_for('end')")
    worker = run.add(0, program, env={"PATH": f"{run.folder}/bin"})
    worker.await_line("ready")
    eventually(lambda: frame in stacks_of(worker))


def test_an_exception_that_lingers_in_jaxs_barrier_ends_the_run_after_its_work_at_exit(make):
    run = make(2)
    with socket.socket() as reservation:
        reservation.bind(("127.0.0.1", 0))
        coordinator = f"{run.host(0)}:{reservation.getsockname()[1]}"
        program = f"""
            import atexit
            # It runs after JAX's own work at exit, and for longer than a process may linger.
            atexit.register(lambda: (time.sleep(1), open(f"saved-{{RANK}}", "w").close()))
            import jax
            sys.excepthook = lambda kind, error, _: print("fatal:", error, file=sys.stderr)
            jax.distributed.initialize(
                "{coordinator}", 2, RANK, coordinator_bind_address="{coordinator}",
                cluster_detection_method="deactivate")
            if RANK == 1:
                wait_for("formed")
                raise ValueError("a bad batch")
            all_reduce()
        """
        command = [shutil.which("python", path=path_with_jax()), *trainer(program)[1:]]
        leader, _ = run.start(command, *HASTY, env={"JAX_PLATFORMS": "cpu"})
        # JAX itself would wait for 300 seconds, which is longer than this does.
        assert run.wait() == [1, 1]
    failure = leader.message["attempts"][0]["failure"]
    assert (failure["kind"], failure["worker"]["index"]) == ("exception", 1)
    assert "fatal: a bad batch" in failure["lines"]
    assert (run.folder / "saved-1").exists()
