"""Commands are killed, lose replies and race each other, and the cluster still converges."""

import re
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.sandbox import Sandbox, google_calls, running

REQUEST = """
tpu-type: tpu7x-16
spot: true
add:
  - {device-type: h100-80gb-8, spot: true}
"""
NETWORKS = [
    f"storm-{part}-{n}" for part in ("net", "us-east5-sub", "internal") for n in range(1, 5)
]
SHARED = ["storm", "default-pool", "h100-80gb-8-np-0", "tpu7x-16-2x2x2-placement-policy", *NETWORKS]


@pytest.fixture
def storm(tmp_path):
    with running(Sandbox(tmp_path, cluster="storm")) as sandbox:
        sandbox("sandbox", "up", "--cluster-delay=0.3", "--pool-delay=0.2")
        (tmp_path / "user" / "cluster.yaml").write_text(REQUEST)
        yield sandbox


def create(slices):
    return ("cluster", "create", "-f", "cluster.yaml", "--force", f"--num-slices={slices}")


DELETE = ("cluster", "delete", "--force")


def run_until(sandbox, words, is_the_moment, stop=signal.SIGKILL):
    """Sends the signal at the first finished step that `is_the_moment` picks, and returns that."""
    with sandbox.start(*words) as process:
        said = ""
        for line in process.stderr:
            said += line
            if (done := re.match(r"done +(.*) \(", line)) and is_the_moment(done[1]):
                process.send_signal(stop)
                said += process.stderr.read()
                # It may have ended by itself just before.
                if stop == signal.SIGINT and process.wait(60) != 0:
                    assert process.returncode == 130, said
                    assert "run the same command again" in said
                return done[1]
    # A delete that was killed after its last step has left nothing to find.
    assert process.returncode == 0 or (words == DELETE and "was not found" in said), said
    return None


def kill_after_each_step(sandbox, words, stop):
    """Each run gets one more step done, until a run finds none that is new."""
    seen = set()
    while step := run_until(sandbox, words, lambda summary: summary not in seen, stop):
        seen.add(step)
    return seen


def assert_converged(sandbox, slices, ever_made):
    assert sandbox.resources() == sorted(SHARED + [f"storm-np-{n}" for n in range(slices)])
    assert sandbox.json(*create(slices), "--fail-on-drift") == {"steps": [], "drift": []}
    assert not [n for n in sandbox.get("nodes")["items"] if n["spec"].get("unschedulable")]
    made = Counter(
        call["request"]["nodePool"]["name"]
        for call in google_calls(sandbox.state)
        if call["path"].endswith("/nodePools")
        and call["method"] == "POST"
        and call["status"] == 200
    )
    assert made == Counter(["h100-80gb-8-np-0", *(f"storm-np-{n}" for n in range(ever_made))])


@pytest.mark.parametrize(
    "stop",
    [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.exhaustive)],
    ids=lambda it: it.name,
)
def test_killed_after_each_step_while_a_fifth_of_the_replies_fail(storm, stop):
    storm("sandbox", "inject", "flaky-api")
    assert kill_after_each_step(storm, create(2), stop)
    assert_converged(storm, 2, ever_made=2)
    assert kill_after_each_step(storm, create(3), stop)
    assert_converged(storm, 3, ever_made=3)
    assert kill_after_each_step(storm, create(1), stop)
    assert_converged(storm, 1, ever_made=3)
    assert kill_after_each_step(storm, DELETE, stop)
    assert storm.resources() == []
    assert {429, 503} <= {call["status"] for call in google_calls(storm.state)}


def succeed_together(sandbox, *commands):
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda words: sandbox(*words), commands))


def test_several_creates_at_once_and_a_shrink_that_is_taken_back(storm):
    succeed_together(storm, create(2), create(2))
    assert_converged(storm, 2, ever_made=2)

    # As a shrink leaves them if it is killed between the drain and the deletion.
    nodes = ("nodes", "-l", "cloud.google.com/gke-nodepool=storm-np-1")
    storm.kubectl("label", *nodes, "slipway/draining=true")
    storm.kubectl("cordon", *nodes[1:])
    storm(*create(2))
    assert_converged(storm, 2, ever_made=2)

    add = ("cluster", "create", "--add", "--spot", "--fallback=on-demand")
    storm("sandbox", "inject", "stockout", "--capacity=spot")
    succeed_together(storm, (*add, "--tpu-type=v4-16"), (*add, "--device-type=l4-1"))
    held = storm.json("cluster", "describe")["capacity"]
    assert {"v4-16": 8, "l4-1": 2}.items() <= {it["group"]: it["chips"] for it in held}.items()
    assert {"v4-16-np-0", "l4-1-np-0"} <= set(storm.resources())
    assert "1xv4-16" in storm.kubectl("get", "clusterqueue", "-o", "json")
    storm(*DELETE)
    assert storm.resources() == []


def kill_and_resume(sandbox, words, position):
    """Kills the command as the step at that place in its plan ends, if the plan is so long."""
    steps = sandbox.json(*words, "--dry-run")["steps"]
    if position < len(steps):
        summary = steps[position]["summary"]
        assert run_until(sandbox, words, summary.__eq__) == summary
    run_until(sandbox, words, lambda _: False)
    return len(steps)


@pytest.mark.exhaustive
@pytest.mark.timeout(7200)
def test_killed_once_at_every_step_from_a_fresh_start(storm):
    """Steps run together, so the test above cannot stop at every one. This does."""
    position, longest, longest_resize = 0, 1, 1
    while position < longest:
        (storm.state / "google-calls.jsonl").write_text("")
        creation = kill_and_resume(storm, create(2), position)
        assert_converged(storm, 2, ever_made=2)
        if position < longest_resize:
            growth = kill_and_resume(storm, create(3), position)
            assert_converged(storm, 3, ever_made=3)
            longest_resize = max(growth, kill_and_resume(storm, create(1), position))
            assert_converged(storm, 1, ever_made=3)
        deletion = kill_and_resume(storm, DELETE, position)
        assert storm.resources() == []
        longest = max(creation, longest_resize, deletion)
        position += 1
        print(f"killed at step {position} of {creation}, {longest_resize} and {deletion}")
