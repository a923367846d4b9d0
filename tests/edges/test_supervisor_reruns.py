"""Reruns and kept chips, with the supervisor as real processes on loopback."""

import contextlib
import json
import os
import random
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

from harness.cli import eventually
from harness.supervisors import PROGRAM, SECRET, Run, gate

FOR_EVER = "exec sleep 1000"
TELL = 'echo "$(cat app/word) ${SLIPWAY_RERUN-none} $SLIPWAY_RESTARTS"; '
RERUNS = ("--reruns", "stored", "--fence", "600")


@pytest.fixture
def make(tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/word").write_text("old")
    with contextlib.ExitStack() as stack:
        yield lambda size: stack.enter_context(Run(tmp_path, size))


def bundle(folder, revision, entries=None, command="", keep="", level=6):
    """An entry is its kind and its content. zlib, and not slipway, compresses it."""
    fields = ["slipway-rerun-1", str(revision), str(folder / "app"), command, keep]
    for path, entry in (entries or {}).items():
        fields += [path, entry[:1], entry[1:]]
    raw = [it if isinstance(it, bytes) else it.encode() for it in fields]
    return zlib.compress(b"".join(b"%d:%s" % (len(it), it) for it in raw), level, wbits=-15)


def helper(*words, stdin=b""):
    return subprocess.run([PROGRAM, "--rerun", *words], input=stdin, capture_output=True)


def send(worker, packed, seconds=0):
    result = helper("send", worker.folder / "state", str(seconds), stdin=packed)
    assert result.returncode == 0, result.stderr


def send_all(run, packed):
    for worker in run.workers:
        send(worker, packed, 100 if worker is run.workers[-1] else 0)


def unpack(folder, entries, **more):
    (folder / "stored").write_bytes(bundle(folder, 1, entries, **more))
    return helper("unpack", folder / "stored")


def test_all_start_again_once_all_have_the_code_and_no_restart_is_used(make):
    run = make(3)
    script = f"{TELL} [ $RANK$SLIPWAY_RESTARTS = 10 ] && {{ {gate('crash')} exit 42; }}; {FOR_EVER}"
    workers = run.start(script, *RERUNS, "--max-restarts", "1")
    for worker in workers:
        worker.await_line("old none 0")
    packed = bundle(run.folder, 1, {"word": "fnew"})
    for worker in workers[:2]:
        send(worker, packed)
    assert (len(workers[0].ask()["attempts"]), (run.folder / "app/word").read_text()) == (1, "old")
    send(workers[2], packed, 100)
    for worker in workers:
        worker.await_line("attempt 1 starts in place\nnew 1 0\n")
    run.signal("crash")
    for worker in workers:
        worker.await_line("attempt 2 starts in place\nnew 1 1\n")
    send_all(run, bundle(run.folder, 2, {"word": "fnew"}, command="echo other"))
    assert run.wait() == [0, 0, 0]
    report = workers[0].message
    assert workers[2].text("out").endswith("attempt 3 starts in place\nother\n")
    assert (report["restarts"], report["reruns"]) == (1, 2)
    assert [(it.get("revision"), "failure" in it) for it in report["attempts"]] == [
        (None, False),
        (1, True),
        (1, False),
        (2, False),
    ]


def test_a_later_rerun_leaves_alone_what_the_command_wrote_over_an_earlier_one(make, tmp_path):
    run, app = make(1), tmp_path / "app"
    earlier = {"word": "-", "scores": "fnone", "code": "fone"}
    (tmp_path / "stored").write_bytes(bundle(tmp_path, 1, earlier))
    run.start(f"touch began; {FOR_EVER}", *RERUNS)
    eventually((tmp_path / "began").exists)
    assert not (app / "word").exists()
    for name in ("word", "scores"):
        (app / name).write_text("the run's")
    send_all(run, bundle(tmp_path, 2, earlier | {"code": "ftwo"}))
    assert [(app / it).read_text() for it in earlier] == ["the run's", "the run's", "two"]


def test_the_port_takes_no_code_even_with_the_secret(make):
    run = make(2)
    workers = run.start(TELL + FOR_EVER, *RERUNS)
    status = {"worker": {"index": 1}, "incarnation": "x", "phase": "running", "staged": 1}
    lines = [{"secret": SECRET, "ask": "join"}, {"status": status}]
    for asked in ([{"secret": SECRET, "ask": "rerun", "command": "touch taken"}], lines):
        with workers[0].connect() as line:
            line.sendall("".join(json.dumps(it) + "\n" for it in asked).encode())
            assert line.recv(1) == b""
    assert len(workers[0].ask()["attempts"]) == 1


def test_new_pods_start_with_the_stored_code_and_never_with_less(make):
    run = make(1)
    stored = run.folder / "stored"
    stored.write_bytes(packed := bundle(run.folder, 7, {"word": "fnew"}, command=TELL))
    worker = run.add(0, "echo first command", *RERUNS)
    assert (worker.wait(), worker.text("out")) == (0, "new 7 0\n")
    stored.write_bytes(packed[:-3])
    worker = run.add(0, "echo first command", *RERUNS)
    assert (worker.wait(), worker.text("out"), worker.text("state/group")) == (2, "", "")


def test_pods_that_disagree_on_the_code_are_made_anew(make):
    run = make(2)
    (run.folder / "newer").write_bytes(bundle(run.folder, 1))
    run.add(0, FOR_EVER, "--reruns", "stored")
    run.add(1, FOR_EVER, "--reruns", "newer")
    assert run.wait() == [251, 251]


@pytest.mark.parametrize("code", [0, 3])
def test_chips_are_kept_for_a_rerun_and_given_back_with_the_commands_code(make, code):
    run = make(2)
    script = f"{gate('formed')} sleep 1000 & exit $(( RANK * {code} ))"
    workers = run.start(script, "--reruns", "stored", "--keep-alive", "1000")
    kept = eventually(lambda: workers[0].ask().get("kept"))
    assert (kept["seconds"], kept["exit_code"]) == (1000, code)
    workers[1].await_line(f"the command has ended with {code}, and the chips are kept", "err")
    send_all(run, bundle(run.folder, 1, keep="1"))
    assert run.wait() == [code, code]
    report = workers[0].message
    assert (report["end"], "kept" in report) == ("failed" if code else "succeeded", False)
    assert ["failure" in it for it in report["attempts"]] == [code != 0] * 2


def test_a_run_without_restarts_in_place_takes_no_rerun(make):
    (worker,) = make(1).start(FOR_EVER, *RERUNS, "--no-restart-in-place")
    assert b"not running" in helper("check", worker.folder / "state").stderr


def test_unpacking_changes_kinds_and_keeps_what_the_command_wrote(make, tmp_path):
    app, outside = tmp_path / "app", tmp_path / "outside"
    for path in (
        "gone/a.py",
        "gone/__pycache__/a.pyc",
        "kept/a",
        "kept/out",
        "was/x",
        "../outside/x",
    ):
        (app / path).parent.mkdir(parents=True, exist_ok=True)
        (app / path).write_text("old")
    entries = {"gone/a.py": "-", "kept/a": "-", "was/x": "-", "was": f"l{outside}", "word": "-"}
    entries |= {"word/run": "x#!", "empty": "d", "a b\n/é": "f", "never": "-"}
    for _ in range(2):
        assert unpack(tmp_path, entries).returncode == 0
        found = {str(it.relative_to(app)) for it in app.rglob("*") if it.parent.name != "was"}
        assert found == {"kept", "kept/out", "was", "word", "word/run", "empty", "a b\n", "a b\n/é"}
    assert os.access(app / "word/run", os.X_OK)
    assert unpack(tmp_path, {"was/x": "fnew"}).returncode == 0
    assert ((outside / "x").read_text(), (app / "was/x").read_text()) == ("old", "new")


def test_python_does_not_run_its_copy_of_a_file_of_the_same_size_and_second(make, tmp_path):
    for number in range(3):
        unpack(tmp_path, {"part.py": f"fprint({number})"})
        words = [sys.executable, "-E", "-S", "-c", "import part"]
        assert subprocess.check_output(words, cwd=tmp_path / "app") == b"%d\n" % number


@pytest.mark.parametrize("level", [0, 1, 9])
def test_every_kind_of_deflate_block_is_read(make, tmp_path, level):
    noise = random.Random(level).randbytes(30_000)
    content = noise + bytes(70_000) + noise[:300] * 2 + noise * 2 + Path(os.__file__).read_bytes()
    assert unpack(tmp_path, {"large": b"f" + content}, level=level).returncode == 0
    assert (tmp_path / "app/large").read_bytes() == content


@pytest.mark.parametrize("path", ["../x", "/x", "a/../../x", "a//b", "a/", "", "a\0b"])
def test_a_path_that_is_not_plainly_within_the_folder_is_refused(make, tmp_path, path):
    assert b"damaged" in unpack(tmp_path, {"word": "fnew", path: "f"}).stderr
    assert (tmp_path / "app/word").read_text() == "old"
