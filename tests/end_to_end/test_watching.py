"""Logs, exec, cp and port-forward, through the real API server, and kubectl's use of the same."""

import contextlib
import json
import os
import re
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

from harness.cli import eventually
from harness.sandbox import TWO_SLICES
from harness.terminal import Terminal

WORKERS = ["0/0", "0/1", "1/0", "1/1"]
AWAIT_FILE = "until [ -s /tmp/{0} ]; do sleep 0.1; done"
HOSTILE = "\x1b]0;title\x07\x1b[2J\x1b[31mred\tend"
# More lines than a page of Cloud Logging holds, and a worker's end when the test says.
TALK = f"""{AWAIT_FILE.format("go")}
echo "own $MEGASCALE_SLICE_ID/$TPU_WORKER_ID $(cat /tmp/go)"; rm /tmp/go
echo '{HOSTILE}'; seq 1100; echo ready
{AWAIT_FILE.format("code")}; code=$(cat /tmp/code); rm /tmp/code; exit $code"""
IN_PLACE = "slipway: attempt {} starts in place"
ECHO_SERVER = """python3 -c '
import socketserver
class Echo(socketserver.BaseRequestHandler):
    def handle(self):
        while data := self.request.recv(65536): self.request.sendall(data)
server = socketserver.ThreadingTCPServer(("127.0.0.1", 8080), Echo)
print("listening", flush=True); server.serve_forever()'"""


@contextlib.contextmanager
def ended(process):
    """The timer only keeps a broken test from waiting on a pipe for ever."""
    watchdog = threading.Timer(400, process.kill)
    watchdog.start()
    with process:
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def by_worker(merged):
    """Each worker's lines, from the JSON of `logs --all`."""
    return {w: [entry["line"] for entry in merged if w in entry["workers"]] for w in WORKERS}


def talk_of(worker, attempt):
    return [f"own {worker} {attempt}", HOSTILE, *map(str, range(1, 1101)), "ready"]


def without_wrapper(lines):
    return [line for line in lines if not re.match("XPK |EXIT_CODE=|Terminated|slipway: ", line)]


def test_logs_from_the_queue_through_both_kinds_of_restart_to_long_after_the_end(demo, tmp_path):
    def logs(*flags):
        return without_wrapper(demo("workload", "logs", "talk", *flags).stdout.splitlines())

    def begin(attempt, restarts):
        eventually(lambda: all(len(it) > 0 for it in followed(restarts).values()))
        demo.await_workload("talk", status="Running")
        demo("workload", "exec", "talk", "--all", f"echo {attempt} > /tmp/go")
        eventually(lambda: all("ready" in it for it in followed(restarts).values()))

    def all_followed():
        text = (tmp_path / "all").read_text()
        return [json.loads(line) for line in text[: text.rfind("\n") + 1].splitlines()]

    def followed(attempt):
        start = "XPK Start|slipway: attempt"
        attempts = {
            w: re.split(start, "\n".join(it)) for w, it in by_worker(all_followed()).items()
        }
        return {w: "".join(it[attempt + 1 :]) for w, it in attempts.items()}

    demo.submit("hog", "sleep 600")
    demo.await_workload("hog", status="Running")
    create = ["workload", "create", "--workload=talk", *TWO_SLICES, "--docker-image=x", "--follow"]
    create += ["--command", TALK, "--max-restarts=1", "--restart-on-exit-codes=7"]
    with contextlib.ExitStack() as stack:
        one, every = (stack.enter_context((tmp_path / name).open("w")) for name in ("one", "all"))
        creator = stack.enter_context(ended(demo.start(*create, stdout=one)))
        assert any("talk: Queued" in line for line in creator.stderr)
        words = ("workload", "logs", "talk", "--all", "--follow", "-o", "json")
        follower = stack.enter_context(ended(demo.start(*words, stdout=every)))
        refusal = demo.error("workload", "exec", "talk", "--all", "ls")
        assert 'no worker of workload "talk"' in refusal
        demo("workload", "delete", "hog")

        begin("first", 0)
        assert logs("--slice=1", "--worker=1") == talk_of("1/1", "first")
        assert logs("--all", "--tail=2") == ["[0-1/0-1] 1100", "[0-1/0-1] ready"]
        assert logs("--all", "--slice=1", "--tail=1") == ["[1/0-1] ready"]
        assert logs("--since=1h") == talk_of("0/0", "first")
        assert logs("--since=2099-01-01T00:00:00Z") == []
        assert "no earlier log" in demo.error("workload", "logs", "talk", "--previous")
        with Terminal([*demo.program, "workload", "logs", "talk"], demo.env) as terminal:
            terminal.await_text("ready")
            assert b"\\x1b]0;title\\x07\\x1b[2J\x1b[31mred\tend\x1b[0m\r\n" in terminal.screen

        demo("workload", "exec", "talk", "--slice=1", "echo 7 > /tmp/code")
        begin("second", 1)
        demo.await_workload("talk", restarts=1, restarts_counted=1)
        assert demo("workload", "logs", "talk").stdout.startswith(IN_PLACE.format(1) + "\n")
        assert logs() == logs("--tail=2000") == talk_of("0/0", "second")
        assert logs("--previous", "--worker=1") == talk_of("0/1", "first")
        with ended(demo.start("workload", "logs", "talk", "--follow")) as late:
            assert late.stdout.readline() == IN_PLACE.format(1) + "\n"

        pod = demo.pods("talk")[-1]["metadata"]["name"]
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
        path = f"/api/v1/namespaces/default/pods/{pod}/eviction"
        demo.kubectl("create", "--raw", path, "-f", "-", stdin=json.dumps(eviction))
        begin("third", 2)
        assert logs("--previous", "--worker=1") == talk_of("0/1", "second")
        # The pods may go before the command's own end is reported.
        demo.start("workload", "exec", "talk", "--slice=1", "echo 3 > /tmp/code").communicate()

        notes = creator.communicate(timeout=90)[1]
        assert creator.returncode == 125
        assert ("a new attempt, in place" in notes, "a new attempt, in pod" in notes) == (
            True,
            True,
        )
        assert "cut short" not in notes + follower.communicate(timeout=90)[1]
        assert follower.returncode == 0
    whole = {w: talk_of(w, "first") + talk_of(w, "second") + talk_of(w, "third") for w in WORKERS}
    assert without_wrapper((tmp_path / "one").read_text().splitlines()) == whole["0/0"]
    assert {w: without_wrapper(it) for w, it in by_worker(all_followed()).items()} == whole

    # A failure takes the other slice's pods, and a deletion takes all.
    for _ in ("failed", "deleted"):
        merged = demo.json("workload", "logs", "talk", "--all")
        assert {w: without_wrapper(it) for w, it in by_worker(merged).items()} == {
            w: talk_of(w, "third") for w in WORKERS
        }
        assert len(merged) < 1200
        assert logs("--previous") == talk_of("0/0", "second")
        demo.clear()
    last = demo("workload", "logs", "talk", "--slice=1", "--tail=1")
    assert (last.stdout, "Cloud Logging" in last.stderr) == ("EXIT_CODE=3\n", True)
    tails = by_worker(demo.json("workload", "logs", "talk", "--all", "--tail=20"))
    assert tails == {worker: lines[-20:] for worker, lines in by_worker(merged).items()}
    assert logs("--since=2099-01-01T00:00:00Z") == []
    assert "was not found" in demo.error("workload", "logs", "talk", "--context", demo.context)
    assert "was not found" in demo.error("workload", "logs", "tall")


def test_an_attempts_log_that_the_node_has_rotated_comes_out_whole(demo):
    def logs(*flags):
        result = demo("workload", "logs", "flood", *flags)
        return without_wrapper(result.stdout.splitlines()), result.stderr

    flood = 'for n in $(seq 1100); do printf "%010000d\\n" $n; done'
    glog = "echo 'E0102 03:04:05.000006 7 a.py:8] parsed'"
    script = f"""[ "$TPU_WORKER_ID" = 0 ] || exit 0
    case $SLIPWAY_RESTARTS in
    0) echo early; {AWAIT_FILE.format("start")};;
    1) {glog}; {flood}; {AWAIT_FILE.format("go")}; echo last; {AWAIT_FILE.format("end")};;
    *) echo late; sleep 600;;
    esac; exit 42"""
    demo.submit("flood", script, "--max-restarts=2")
    demo.await_workload("flood", status="Running")
    demo("workload", "exec", "flood", "echo > /tmp/start")
    (pod,) = (
        it["metadata"]["name"] for it in demo.pods("flood") if "-0-0-" in it["metadata"]["name"]
    )
    numbers = [f"{n:010000}" for n in range(1, 1101)]

    eventually(lambda: logs("--tail=1")[0] == numbers[-1:])
    eventually(lambda: "XPK Start" not in demo.kubectl("logs", pod, "--limit-bytes=99"))
    with ended(demo.start("workload", "logs", "flood", "--follow")) as follower:
        assert any(line.strip() == numbers[-1] for line in follower.stdout)
        demo("workload", "exec", "flood", "echo > /tmp/go")
        assert follower.stdout.readline() == "last\n"

    (parsed, *lines), remarks = logs()
    assert re.fullmatch(r"E\d{4} [\d:.]+ +7 a.py:8] parsed", parsed)
    assert lines == [*numbers, "last"]
    assert ("from Cloud Logging" in remarks, "cut short" in remarks) == (True, False)
    assert logs("--tail=200")[0] == lines[-200:]
    assert logs("--tail=1") == (["last"], "")
    assert "cut short" in logs("--context", demo.context)[1]
    assert logs("--previous")[0] == ["early"]

    # The attempt before now begins in Cloud Logging, and ends on the node.
    demo("workload", "exec", "flood", "echo > /tmp/end")
    eventually(lambda: logs() == (["late"], ""))
    assert logs("--previous")[0][1:] == lines
    for _ in ("running", "deleted"):
        assert logs("--previous", "--tail=200")[0][-150:] == lines[-150:]
        demo.clear()
    assert logs()[0] == ["late"]


def test_create_follow_exits_as_wait_would(demo):
    words = ["workload", "create", "--tpu-type=v5p-16", "--docker-image=x", "--follow", "-o=json"]
    done = demo(*words, "--workload=quick", "--command=echo hello")
    assert (json.loads(done.stdout)["status"], "\nhello\n" in done.stderr) == ("Succeeded", True)
    late = demo(*words, "--workload=slow", "--command=sleep 600", "--timeout=1", expect=124)
    assert json.loads(late.stdout)["name"] == "slow"


def check_exec(demo, kubectl):
    def run(*words, **options):
        return demo("workload", "exec", "host", *words, **options)

    words = ["a b", "", "$HOME&x=%", "é", "--all"]
    assert run("--", "printf", "%s\n", *words).stdout.splitlines() == words
    failed = run("--worker=1", "echo $TPU_WORKER_ID; echo oops >&2; exit 9", expect=9)
    assert (failed.stdout, failed.stderr) == ("1\n", "oops\n")
    assert "not found" in demo.error("workload", "exec", "host", "no-such-program")
    # It is the container that is entered: its name, its processes and its limits.
    assert run("hostname").stdout == "host-slice-job-0-0\n"
    assert "XPK Start" in run("cat", "/proc/1/cmdline").stdout
    assert "XPK" not in run("--container=stacktrace-explorer", "cat", "/proc/1/cmdline").stdout
    assert "Read-only" in run("touch", "/usr/slipway-test", expect=1).stderr
    assert run("grep", "CapEff", "/proc/self/status").stdout.split()[1] == f"{2:016}"
    flood = os.urandom(8 << 20)
    assert run("-i", "cat", stdin=flood, text=False).stdout == flood
    assert run(stdin="echo $((6 * 7))").stdout == "42\n"

    every = run("--all", "echo $TPU_WORKER_ID; exit $MEGASCALE_SLICE_ID", expect=1)
    assert re.fullmatch(r"(\[[-01]+/(.)\] \2\n){2,4}", every.stdout)
    assert "[1/0-1] exited with 1" in every.stderr
    outcomes = demo.json("workload", "exec", "--workload=host", "--all", "echo $TPU_WORKER_ID")
    assert [(it["worker"], it["stdout"]) for it in outcomes] == [(w, w[2] + "\n") for w in WORKERS]
    with Terminal([*demo.program, "workload", "exec", "host", "echo", HOSTILE], demo.env) as plain:
        plain.await_text("\\x1b]0;title")

    for websockets in ("true", "false"):
        env = {"KUBECTL_REMOTE_COMMAND_WEBSOCKETS": websockets}
        assert demo.kubectl("exec", "-i", kubectl, "--", "rev", stdin="abc\n", env=env) == "cba\n"
    theirs = [demo.parts / "kubectl", "--context", demo.context, "exec", "-it", kubectl, "--", "sh"]
    for shell in ([*demo.program, "workload", "exec", "host"], theirs):
        with Terminal(shell, demo.env) as terminal:
            terminal.await_text("# ")
            # As one job: a Ctrl-C that falls between two jobs of a loop is lost.
            terminal.type("sh -c 'while :; do stty size; sleep 0.1; done'\n")
            terminal.await_text("24 80")
            terminal.resize(50, 132)
            terminal.await_text("50 132")
            terminal.type("\x03")
            terminal.await_text("^C")
            terminal.type("exit 5\n")
            assert terminal.process.wait(60) == 5
            assert terminal.is_as_it_was()


def check_cp(demo, folder):
    def copy(*words):
        return demo.json("workload", "cp", *words)

    source = folder / "-my $data"
    (source / "empty").mkdir(parents=True)
    (source / "é.bin").write_bytes(weights := os.urandom(3 << 20))
    (source / "é.bin").chmod(0o755)
    (source / "near").symlink_to("é.bin")
    (source / "far").symlink_to("../secret")
    assert [it["path"] for it in copy(source, "host:/tmp", "--all")] == ["/tmp/-my $data"] * 4

    (back,) = copy("host:/tmp/-my $data", folder / "back", "--slice=1", "--worker=1")
    assert (back["files"], back["bytes"], len(back["skipped"])) == (1, len(weights), 1)
    assert sorted(it.name for it in (folder / "back").iterdir()) == ["empty", "near", "é.bin"]
    assert (folder / "back/near").read_bytes() == weights
    assert os.access(folder / "back/é.bin", os.X_OK)
    copy("host", ":/tmp/-my $data/near", folder / "each", "--all")
    assert {it.parent.name: it.read_bytes() for it in folder.glob("each/*/near")} == {
        worker.replace("/", "-"): weights for worker in WORKERS
    }
    assert "No such file" in demo.error("workload", "cp", "host:/tmp/none", folder / "none")
    assert not (folder / "none").exists()
    assert "Read-only" in demo.error("workload", "cp", source, "host:/usr/")


def echoed(port, data):
    address = ("127.0.0.1", port)
    with socket.create_connection(address, timeout=60) as connection, ThreadPoolExecutor() as pool:
        pool.submit(connection.sendall, data)
        return connection.makefile("rb").read(max(1, len(data)))


def check_port_forward(demo, kubectl):
    floods = [os.urandom(4 << 20) for _ in range(3)]
    theirs = [demo.parts / "kubectl", "--context", demo.context, "port-forward", kubectl, ":8080"]
    with ended(subprocess.Popen(theirs, env=demo.env, stdout=subprocess.PIPE, text=True)) as peer:
        port = int(re.search(r"127.0.0.1:(\d+)", peer.stdout.readline())[1])
        assert echoed(port, floods[0]) == floods[0]

    with ended(demo.start("workload", "port-forward", "host", ":8080", ":9")) as ours:
        port, closed = (int(re.search(r":(\d+)", ours.stdout.readline())[1]) for _ in range(2))
        assert "in use" in demo.error("workload", "port-forward", "host", f"{port}:8080")
        assert echoed(closed, b"") == b""
        assert any("cannot reach port 9" in line for line in ours.stderr)
        with ThreadPoolExecutor() as pool:
            assert list(pool.map(lambda flood: echoed(port, flood), floods)) == floods
        demo("workload", "delete", "host")
        assert "has gone" in ours.communicate(timeout=90)[1]


def test_exec_cp_and_port_forward(demo, tmp_path):
    demo.submit("host", ECHO_SERVER, "--deploy-stacktrace-sidecar", hardware=TWO_SLICES)
    demo.await_workload("host", status="Running")
    demo.await_log("host", "listening")
    pod = demo.pods("host")[0]["metadata"]["name"]
    check_exec(demo, pod)
    check_cp(demo, tmp_path)
    check_port_forward(demo, pod)


def test_a_command_for_all_workers_fails_if_it_missed_one(demo, tmp_path):
    # Under the wrapper, a worker that has finished would wait for the other.
    script = 'trap exit TERM; [ "$TPU_WORKER_ID" = 1 ] || { sleep 600 & wait; }'
    bare = {"spec": {"containers": [{"name": "jax-tpu", "command": ["bash", "-c", script]}]}}
    demo.submit("half", "true", "--pod-patch=" + json.dumps(bare))

    def phases():
        return sorted(pod["status"]["phase"] for pod in demo.pods("half"))

    eventually(lambda: phases() == ["Running", "Succeeded"])
    (tmp_path / "fix").write_text("mended")
    copied = demo("workload", "cp", tmp_path / "fix", "half:/tmp/", "--all", expect=1)
    assert "only 1 of 2 workers" in copied.stderr
    assert "mended" in demo("workload", "exec", "half", "--all", "cat /tmp/fix", expect=1).stdout
    demo("workload", "exec", "half", "--all", "--worker=0", "cat /tmp/fix")
