"""The sandbox as an ordinary user runs it, stopped and started with work in it."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness.cli import BIN, CACHE_HOME, eventually
from harness.sandbox import Sandbox, running

UNPRIVILEGED = 54321

# In a mount namespace of its own, lays an open folder over the closed one that holds the cache, and
# shows the cache there read-only.
REVEAL_CACHE = """
closed=$1 cache=$2 stash=$3; shift 3
mount --bind "$cache" "$stash" && mount -t tmpfs -o mode=755 tmpfs "$closed" &&
mkdir -p "$cache" && mount --bind -o ro "$stash" "$cache" && exec "$@"
"""


def give_up_root(sandbox):
    folder, cache = sandbox.folder, (CACHE_HOME / "slipway").resolve()
    shutil.copytree(BIN, folder / "bin")
    (folder / "stash").mkdir()
    for path in (folder, folder / "user"):
        os.chown(path, UNPRIVILEGED, UNPRIVILEGED)
    ids = [f"--reuid={UNPRIVILEGED}", f"--regid={UNPRIVILEGED}", "--clear-groups"]
    sandbox.program = ["setpriv", *ids, folder / "bin" / "slipway"]
    if closed := [parent for parent in cache.parents if not parent.stat().st_mode & 0o001]:
        reveal = ["sh", "-c", REVEAL_CACHE, "sh", closed[-1], cache, folder / "stash"]
        sandbox.program = ["unshare", "--mount", *reveal, *sandbox.program]


@pytest.fixture
def sandbox():
    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory(prefix="slipway test ") as folder:
        sandbox = Sandbox(folder)
        if os.geteuid() == 0:
            give_up_root(sandbox)
        with running(sandbox):
            yield sandbox


def live_processes():
    """The pid namespace and the owner of each process that has not ended."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            if (entry / "stat").read_text().rpartition(") ")[2][0] != "Z":
                found[int(entry.name)] = (os.readlink(entry / "ns" / "pid"), entry.stat().st_uid)
        except OSError:
            continue
    return found


def test_work_and_images_survive_down_and_up_without_root(sandbox):
    sandbox("cluster", "create", "--tpu-type", "v5p-16", "--spot")
    (sandbox.folder / "user" / "note").write_text("shipped\n")
    shipped = ("--script-dir", sandbox.folder / "user")
    first = sandbox.submit("first", "cat note; sleep 600", *shipped)
    sandbox.await_workload("first", status="Running")
    sandbox.submit("second", "cat note", *shipped)
    sandbox.await_workload("second", status="Queued", reason="WaitingForQuota")

    before = live_processes()
    namespace, _ = before[sandbox.json("sandbox", "status")["pid"]]
    assert namespace != os.readlink("/proc/self/ns/pid")
    assert (sandbox.state / "endpoints.json").stat().st_uid != 0
    inside = {pid for pid, (space, _) in before.items() if space == namespace}
    assert len(inside) > 5
    sandbox("sandbox", "down")
    assert not inside & live_processes().keys()
    assert sandbox.resources() == ["default-pool", "demo", "demo-np-0"]

    sandbox("sandbox", "up")
    again = sandbox.await_workload("first", status="Running", restarts=1)
    assert (again["id"], again["restarts_counted"]) == (first["id"], 0)
    assert sandbox.workload("second")["status"] == "Queued"
    sandbox("workload", "delete", "first")
    assert "shipped" in sandbox("workload", "logs", "second", "--follow").stdout
    eventually(lambda: sandbox.workload("second")["status"] == "Succeeded")
