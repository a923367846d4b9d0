"""The supervisor as real processes on loopback. tests/unit has the protocol's finer cases."""

import contextlib
import fcntl
import json
import os
import random
import re
import resource
import signal
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from harness.cli import ROOT, eventually
from harness.sandbox import path_with_jax
from harness.supervisors import PROGRAM, SECRET, Run, gate, is_alive

FORMED = gate("formed")
FOR_EVER = "exec sleep 1000"
# What follows it runs only in the first attempt.
SECOND_SUCCEEDS = '[ "$SLIPWAY_RESTARTS" = 0 ] || { echo again; exit; }; '


@pytest.fixture
def make(tmp_path):
    with contextlib.ExitStack() as stack:
        yield lambda size: stack.enter_context(Run(tmp_path, size))


def failure_in(report, attempt=0):
    failure = report["attempts"][attempt]["failure"]
    return failure["pod"], failure["kind"], failure.get("exit_code")


def test_the_command_sees_what_it_would_without_a_supervisor(make):
    def restrict():
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 4096))

    script = "cat; ulimit -n; ls /proc/self/fd | xargs; grep -E 'Sig(Blk|Ign)' /proc/self/status; "
    script += "read -a stat </proc/$$/stat; echo ${stat[4]} $$"
    worker = make(1).add(0, script, stdin=subprocess.PIPE, preexec_fn=restrict)
    worker.process.communicate(b"input\n")
    group = worker.text("state/group").strip()
    # The C library keeps some signals to itself, and what started the tests may have ignored those.
    masks = subprocess.check_output(["grep", "-E", "Sig(Blk|Ign)", "/proc/self/status"], text=True)
    masks = re.sub(r"\w{16}", lambda it: f"{int(it[0], 16) & 0x380000000:016x}", masks)
    assert worker.text("out") == f"input\n200\n0 1 2 3\n{masks}{group} {group}\n"
    assert (worker.wait(), worker.text("state/result")) == (0, "0 1\n")
    assert worker.message["end"] == "succeeded"


@pytest.mark.parametrize("log", ["file", "pipe", "socket"])
def test_output_passes_through_unchanged(make, tmp_path, log):
    data = random.Random(1).randbytes(3_000_000)
    (tmp_path / "data").write_bytes(data)
    if log == "file":
        reader, writer = (os.open(tmp_path / "log", os.O_CREAT | os.O_RDWR) for _ in range(2))
    else:
        reader, writer = os.pipe() if log == "pipe" else (it.detach() for it in socket.socketpair())
    worker = make(1).add(0, "cat data; printf 'a\\377' >&2; exit 3", stdout=writer)
    os.close(writer)
    if log == "file":
        worker.wait()
    with open(reader, "rb") as stream:
        assert stream.read() == data
    assert (worker.wait(), (worker.folder / "err").read_bytes()) == (3, b"a\xff")
    assert "a\ufffd" in worker.message["attempts"][0]["failure"]["lines"]


def test_one_log_for_both_streams_keeps_their_order(make):
    worker = make(1).add(
        0, "for n in {1..99}; do echo $n >&$((n % 2 + 1)); done", stderr=subprocess.STDOUT
    )
    worker.wait()
    assert worker.text("out").split() == [str(n) for n in range(1, 100)]


def test_a_background_process_with_the_log_does_not_hold_the_end_up(make):
    worker = make(1).add(0, "sleep 1000 & echo $!; exit 0")
    assert worker.wait() == 0
    os.kill(int(worker.text("out")), signal.SIGKILL)


@pytest.mark.parametrize(
    ("command", "code"),
    [(["no-such-program"], 127), (["/etc/passwd"], 126), ("kill -KILL $$", 137)],
)
def test_exit_codes_are_a_shells(make, command, code):
    worker = make(1).add(0, command)
    assert (worker.wait(), worker.text("state/result")) == (code, f"{code} 0\n")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--colour", "red"], "there is no flag --colour"),
        (["--index", "1"], "must be below"),
        (["--max-restarts", "-1"], "--max-restarts takes a whole number"),
        (["--restart-on", "1,,2"], "--restart-on takes any"),
        (["--hang-timeout", "soon"], "--hang-timeout takes auto"),
        (["--state", "/dev/null/state"], "write to /dev/null/state"),
    ],
)
def test_it_starts_nothing_if_it_cannot_supervise(make, flags, words):
    worker = make(1).add(0, "echo ran", *flags)
    assert worker.wait() == 2
    assert words in worker.text("err")
    assert [worker.text(name) for name in ("out", "state/group", "state/result")] == ["", "", ""]


def test_check_is_silent():
    assert subprocess.check_output([PROGRAM, "--check"], stderr=subprocess.STDOUT) == b""


def test_a_command_may_clear_the_scratch_folder_and_leave_its_own_message(make):
    worker = make(1).add(0, "rm -r worker-0/state; echo mine >worker-0/message; exit 5")
    assert (worker.wait(), worker.text("state/result")) == (5, "5 0\n")
    assert worker.text("message") == "mine\n"


def test_a_restart_in_place_leaves_nothing_of_the_old_attempt(make):
    run = make(3)
    script = f"""
        if [ $SLIPWAY_RESTARTS = 1 ]; then
          for pid in $(cat pids.*); do [ -e /proc/$pid ] && echo $pid is left; done
          echo again; exit
        fi
        (setsid bash -c 'trap "" TERM; echo $$ >pids.$RANK; {FOR_EVER}' &)
        until [ -s pids.$RANK ]; do sleep 0.02; done
        echo $$ >>pids.$RANK; printf old; {gate("crash")}
        case $RANK in 0) exit 0;; 1) echo ' crash' >&2; exit 42;; 2) kill -STOP $$;; esac
    """
    # It stands for a process of `workload exec`, which shares the pod but not the ancestry.
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as visitor:
        workers = run.start(script, "--max-restarts", "1")
        reports = workers[0].answers("watch")
        assert next(reports)["restarts"] == 0
        for worker in workers:
            worker.await_line("old")
        run.signal("crash")
        assert run.wait() == [0, 0, 0]
        assert visitor.poll() is None
    for worker in workers:
        assert worker.text("out") == "old\nslipway: attempt 1 starts in place\nagain\n"
        assert worker.text("state/result") == "0 1\n"
        assert worker.message == workers[0].message
    last = list(reports)[-1]
    assert (last["pods"], last["restarts"], last["end"]) == ("pod-0", 1, "succeeded")
    assert failure_in(last) == ("pod-1", "exit", 42)
    assert last["attempts"][0]["failure"]["lines"] == ["old", " crash"]


def test_the_containers_of_a_pod_restart_together(make):
    run = make(1)
    flags = ("--containers", "2", "--max-restarts", "1", "--fence", "600")
    first = run.add(0, SECOND_SUCCEEDS + FOR_EVER, *flags)
    run.add(0, f"{SECOND_SUCCEEDS} exit 42", *flags, "--container", "1")
    assert run.wait() == [0, 0]
    assert first.message["attempts"][0]["failure"]["worker"]["container"] == 1


def test_a_second_container_leaves_the_port_above_to_the_wrappers_barrier(make):
    run = make(1)
    worker = run.add(0, FOR_EVER, "--containers", "2", "--container", "1")
    worker.address = (run.host(0), run.port - 1)
    assert not worker.ask()["is_formed"]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((run.host(0), run.port + 1))


def test_a_stall_in_which_none_stands_out_names_no_worker(make):
    run = make(2)
    # A shell that only sleeps would be taken to be resting.
    os.mkfifo(run.folder / "silence")
    flags = ("--hang-timeout", "0.5", "--patience-scale", "0.1")
    for index in range(2):
        run.add(index, ["od", "silence"], *flags)
    assert run.wait() == [142, 142]
    assert run.workers[0].message["attempts"][0]["failure"].keys() == {"kind", "time", "lines"}


def test_the_allowance_ends_the_run(make):
    run = make(2)
    script = f"{FORMED} echo try $SLIPWAY_RESTARTS; [ $RANK = 1 ] && exit 42; {FOR_EVER}"
    workers = run.start(script, "--max-restarts", "2")
    assert run.wait() == [249, 249]
    assert workers[1].text("out").count("try") == 3
    assert [it.text("state/result") for it in workers] == ["143 0\n", "42 0\n"]
    assert (workers[1].message["end"], workers[1].message["restarts"]) == ("exhausted", 2)


def test_later_pods_restart_in_place_once_the_controller_has_granted_it(make):
    run = make(1)
    script = f"{gate('go')} echo try $SLIPWAY_RESTARTS; exit 42"
    (worker,) = run.start(script, "--max-restarts", "3", env={"SLIPWAY_RESTARTS": "7"})
    reports = worker.answers("watch", grant={"restarts": 0, "left": 1})
    next(reports)
    run.signal("go")
    assert next(it["asks_for"] for it in reports if "asks_for" in it) == 1
    assert worker.text("out").count("try") == 1
    worker.ask("watch", grant={"restarts": 1, "left": 0})
    assert worker.wait() == 249
    assert worker.text("out") == "try 7\nslipway: attempt 1 starts in place\ntry 8\n"


def test_only_pods_that_are_known_to_be_the_first_have_the_share(make):
    script = "echo try; exit 42"
    flags = ("--max-restarts", "5", "--own-restarts", "2")
    run = make(1)
    for restarts, execution, tries in (("0", "0", 3), ("1", "0", 1), ("0", "1", 1), ("0", "", 1)):
        env = {"SLIPWAY_RESTARTS": restarts, "SLIPWAY_EXECUTION": execution}
        worker = run.add(0, script, *flags, env=env)
        assert (worker.wait(), worker.text("out").count("try")) == (42, tries)


def test_a_termination_message_holds_no_secret(make):
    lines = ["-----BEGIN PRIVATE KEY-----", *["MIIEvQIBADANBgkqhkiG9w0BAQEFAASC"] * 30]
    lines += ["-----END PRIVATE KEY-----", "x" * 310 + " $HUB_TOKEN", "password=hunter22", "loss 3"]
    script = "".join(f'echo "{it}"; ' for it in lines) + "exit 1"
    worker = make(1).add(0, script, env={"HUB_TOKEN": "plain words in a row"})
    assert worker.wait() == 1
    assert not re.search("MIIE|plain|hunter", worker.text("message"))
    told = worker.message["attempts"][0]["failure"]["lines"]
    assert told[-3:] == ["x" * 310 + " <masked>", "password=<masked>", "loss 3"]
    assert "hunter22" in worker.text("out")


UPLOADER = """
import os, signal, socket, sys
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if os.environ["SLIPWAY_RESTARTS"] == "0":
    socket.create_connection(("127.0.0.1", int(sys.argv[1]))).sendall(bytes(64 << 20))
    signal.pause()
"""


@pytest.mark.parametrize("is_store", [True, False])
def test_an_upload_to_a_bucket_is_waited_for_and_other_traffic_is_not(make, is_store):
    run = make(2)
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        env = {"STORAGE_EMULATOR_HOST": f"http://127.0.0.1:{port}"} if is_store else {}
        flags = ("--max-restarts", "1", "--grace", "600", "--fence", "600")
        run.add(0, [sys.executable, "-c", UPLOADER, str(port)], *flags, env=env)
        peer = run.add(1, f"{SECOND_SUCCEEDS} {gate('crash')} exit 42", *flags)
        with server.accept()[0] as line, line.makefile("rb") as upload:
            upload.read(1 << 20)
            run.signal("crash")
            # It would otherwise be killed 2 seconds after the signal.
            with contextlib.suppress(subprocess.TimeoutExpired):
                peer.process.wait(3 if is_store else 120)
            assert (len(upload.read()) == 63 << 20) == is_store
    assert run.wait() == [0, 0]


def test_a_flood_reaches_a_pipe_whole_and_its_end_is_reported(make):
    worker = make(1).add(0, "seq 3000000; exit 1", stdout=subprocess.PIPE)
    assert worker.process.communicate()[0] == subprocess.check_output(["seq", "3000000"])
    assert worker.message["attempts"][0]["failure"]["lines"][-2:] == ["2999999", "3000000"]


def test_a_handler_has_the_grace_period_to_save_before_the_restart(make):
    run = make(2)
    script = f"""{SECOND_SUCCEEDS} trap 'echo saving; {gate("saved")} echo saved; exit' TERM
        touch ready.$RANK; {gate("ready.0")} {FORMED} [ $RANK = 1 ] && exit 42; {gate("never")}"""
    workers = run.start(script, "--max-restarts", "1", "--grace", "600")
    workers[0].await_line("saving")
    assert workers[0].ask()["restarts"] == 0
    run.signal("saved")
    assert run.wait() == [0, 0]
    assert workers[0].text("out") == "saving\nsaved\nslipway: attempt 1 starts in place\nagain\n"


JAX = """
import os, pathlib, sys, time
if os.environ["SLIPWAY_RESTARTS"] == "1":
    sys.exit()
import jax
address = sys.argv[1]
jax.distributed.initialize(
    address, 1, 0, coordinator_bind_address=address, cluster_detection_method="deactivate"
)
pathlib.Path("ready").touch()
time.sleep(1000)
"""


def test_jax_which_outlives_sigterm_is_not_waited_for(make):
    run = make(2)
    flags = ("--max-restarts", "1", "--grace", "600", "--fence", "600")
    command = ["python", "-c", JAX, f"127.2.0.1:{run.port}"]
    run.add(0, command, *flags, env={"JAX_PLATFORMS": "cpu", "PATH": path_with_jax()})
    run.add(1, f"{SECOND_SUCCEEDS} {gate('ready')} exit 42", *flags)
    assert run.wait() == [0, 0]


def test_the_hook_is_there_in_every_attempt(make):
    script = f"[ $SLIPWAY_RESTARTS = 0 ] && rm -r worker-0/state; {sys.executable} -c 1/0"
    worker = make(1).add(0, script, "--max-restarts", "1", "--restart-on", "1")
    assert worker.wait() == 249
    assert failure_in(worker.message, -1) == ("pod-0", "exception", 1)


def test_without_the_hook_a_traceback_names_the_worker(make):
    run = make(2)
    python = "import atexit, time; atexit.register(time.sleep, 1000); raise KeyError('lr')"
    script = f"""[ $RANK = 0 ] && {{ {gate("go")} sleep 1; echo Barrier timed out >&2; exit 134; }}
        PYTHONPATH= exec {sys.executable} -c "{python}" """
    workers = run.start(script)
    workers[1].await_line("KeyError: 'lr'", "err")
    assert "failure" not in workers[0].ask()["attempts"][0]
    run.signal("go")
    assert run.wait() == [134, 134]
    attempt = workers[0].message["attempts"][0]
    assert failure_in(workers[0].message) == ("pod-1", "exception", None)
    assert attempt["failure"]["lines"][-1] == "KeyError: 'lr'"
    assert attempt["others"][0]["lines"] == ["Barrier timed out"]


def test_sigterm_waits_for_the_group_and_stops_no_peer(make):
    run = make(2)
    inner = f"trap 'echo saving; {gate('saved')} echo saved; exit' TERM; echo up; {gate('never')}"
    workers = run.start(f'bash -c "{inner}"; true', "--max-restarts", "1")
    for worker in workers:
        worker.await_line("up")
    workers[0].process.terminate()
    workers[0].await_line("saving")
    eventually(lambda: "failure" in workers[1].ask()["attempts"][0])
    run.signal("saved")
    assert workers[0].wait() == 143
    assert [it.text("out") for it in workers] == ["up\nsaving\nsaved\n", "up\n"]
    workers[1].process.terminate()
    assert workers[1].wait() == 143
    for worker in workers:
        assert worker.message["end"] == "disrupted"
        assert failure_in(worker.message) == ("pod-0", "disruption", None)


@pytest.mark.parametrize("victim", [0, 1])
def test_a_killed_supervisor_fences_its_peer_whose_log_is_blocked(make, victim):
    run = make(2)
    reader, writer = os.pipe()
    script = "trap '' TERM; exec yes"
    workers = run.start(script, "--max-restarts", "1", "--fence", "4", stdout=writer)
    os.close(writer)
    peer = workers[1 - victim]
    workers[victim].kill()
    eventually(lambda: not is_alive(int(peer.text("state/group"))))
    os.close(reader)
    assert peer.wait() == 251
    assert peer.message["end"] == "cut_off"
    assert failure_in(peer.message) == (f"pod-{victim}", "lost", None)


def set_loopback(is_up):
    with socket.socket() as any_socket:
        set_flags = 0x8914
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", is_up))


def pause_and_partition():
    """Runs in a network namespace of its own, whose loopback it can take down."""
    uid = os.getuid()
    os.unshare(os.CLONE_NEWUSER | os.CLONE_NEWNET)
    Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1")
    set_loopback(True)
    with contextlib.ExitStack() as stack:
        cut, paused = (
            stack.enter_context(Run(tempfile.mkdtemp(dir=Path.cwd()), 2)) for _ in range(2)
        )
        paused.start(f"{gate('go')} true", "--fence", "3")
        paused.workers[0].process.send_signal(signal.SIGSTOP)
        # This run's fence is the clock by which the other's is known to have passed.
        cut.start(FOR_EVER, "--fence", "4")
        cut.workers[0].kill()
        assert cut.workers[1].wait() == 251
        paused.workers[0].process.send_signal(signal.SIGCONT)
        assert all(it.ask().get("end") is None for it in paused.workers)
        set_loopback(False)
        assert paused.wait() == [251, 251]
        assert failure_in(paused.workers[0].message) == ("pod-1", "lost", None)
        assert not any(is_alive(int(it.text("state/group"))) for it in paused.workers)


def test_a_pause_is_no_loss_but_a_silent_network_is(tmp_path):
    code = "import test_supervisor; test_supervisor.pause_and_partition()"
    env = {"PYTHONPATH": f"{ROOT}/tests:{ROOT}/tests/edges", "SLIPWAY_BIN": str(PROGRAM.parent)}
    subprocess.run([sys.executable, "-Bc", code], env=env, cwd=tmp_path, check=True)


@pytest.mark.parametrize("code", [0, 42])
@pytest.mark.parametrize(
    ("index", "env"),
    [(0, {}), (1, {}), (1, {"SLIPWAY_RUN_ID": None})],
    ids=["leader", "other", "no secret"],
)
def test_a_group_that_never_forms_harms_nothing(make, index, env, code):
    worker = make(2).add(index, f"exit {code}", "--max-restarts", "3", "--fence", "0.4", env=env)
    assert (worker.wait(), worker.text("state/result")) == (code, f"{code} 0\n")
    assert worker.message["end"] == ("failed" if code else "succeeded")


def test_a_failure_waits_for_the_group_to_form(make):
    run = make(2)
    flags = ("--max-restarts", "1", "--fence", "600")
    early = run.add(1, f"{SECOND_SUCCEEDS} exit 42", *flags)
    eventually(lambda: "failure" in early.ask()["attempts"][0])
    run.add(0, SECOND_SUCCEEDS + FOR_EVER, *flags)
    assert run.wait() == [0, 0]


def test_stacks_come_from_every_worker_or_from_one(make):
    workers = make(2).start(FOR_EVER)
    assert [it["pod"] for it in workers[0].ask("stacks")["workers"]] == ["pod-0", "pod-1"]
    assert [it["worker"]["index"] for it in workers[1].ask("stacks")["workers"]] == [1]


def status_line(index, **more):
    status = {"worker": {"index": index}, "incarnation": f"r{index}", "phase": "running", **more}
    return json.dumps({"status": status}).encode() + b"\n"


JOIN = json.dumps({"secret": SECRET, "ask": "join"}).encode() + b"\n"


def test_strangers_and_bad_lines_are_dropped_without_effect(make):
    run = make(2)
    leader, _ = run.start(f"{gate('go')} true")
    before = leader.ask()
    idle = [leader.connect() for _ in range(300)]
    for data in (
        b"GET / HTTP/1.1\r\n\r\n",
        b'{"secret":"wrong","ask":"report"}\n',
        b'{"ask":"report"}\n',
        JOIN.replace(b"join", b"exit"),
        b"[" * 100_000,
        JOIN + b"x" * 600_000,
        JOIN + b'{"status":7}\n',
        *(JOIN + status_line(index, incarnation="new", phase="left") for index in (-1, 0, 1, 2)),
    ):
        with leader.connect() as line, contextlib.suppress(ConnectionError):
            line.sendall(data)
            assert line.recv(100) == b"", data[:80]
    assert leader.ask() == before
    run.signal("go")
    assert run.wait() == [0, 0]
    for line in idle:
        line.close()


def test_one_leader_restarts_1536_workers_in_little_memory(make):
    def restrict():
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, most))

    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65536), most))
    run = make(1536)
    script = f"{SECOND_SUCCEEDS} {gate('go')} exit 42"
    leader = run.add(0, script, "--max-restarts", "1", "--fence", "600", preexec_fn=restrict)
    with contextlib.ExitStack() as stack:
        lines = [stack.enter_context(leader.connect()) for _ in range(1, run.size)]
        readers = [stack.enter_context(line.makefile()) for line in lines]

        def all_say(greeting=b"", **status):
            for index, line in enumerate(lines, 1):
                line.sendall(greeting + status_line(index, **status))

        def all_hear(verb, attempt):
            for reader in readers:
                orders = (json.loads(it)["order"] for it in reader)
                order = next(it for it in orders if it["verb"] != "alone")
                assert (order["verb"], order["attempt"]) == (verb, attempt)
            return order["group"]

        all_say(JOIN)
        group = all_hear("run", 0)
        # A connection that is lost is made again.
        lines[0].shutdown(socket.SHUT_RDWR)
        lines[0] = stack.enter_context(leader.connect())
        readers[0] = stack.enter_context(lines[0].makefile())
        lines[0].sendall(JOIN + status_line(1, group=group))
        assert json.loads(readers[0].readline())["order"]["verb"] == "run"
        run.signal("go")
        all_hear("stop", 0)
        all_say(group=group, phase="stopped")
        all_hear("run", 1)
        all_say(group=group, attempt=1, phase="finished")
        all_hear("exit", 1)
        status = Path(f"/proc/{leader.process.pid}/status").read_text()
        assert int(status.split("VmHWM:")[1].split()[0]) < 10_000
        all_say(group=group, attempt=1, phase="left")
        assert leader.wait() == 0
