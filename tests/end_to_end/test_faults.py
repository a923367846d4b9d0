"""Machines that go away are not the workload's fault."""

import pytest

from harness.cli import eventually
from harness.sandbox import TWO_SLICES


def ready_nodes(demo):
    return sorted(pool["ready_nodes"] for pool in demo.json("cluster", "describe")["pools"][1:])


@pytest.mark.parametrize("fault", ["preempt", "node-down"])
def test_losing_a_node_does_not_use_up_a_restart(demo, fault):
    demo.submit("long", "echo began; sleep 600", "--max-restarts", "0", hardware=TWO_SLICES)
    demo.await_workload("long", status="Running")
    follower = demo.start("workload", "logs", "long", "--follow")
    assert "began\n" in follower.stdout

    demo("sandbox", "inject", fault)
    if fault == "node-down":
        try:
            demo.await_workload("long", status="Starting", reason="PodsNotReady")
            assert ready_nodes(demo) == [1, 2]
        finally:
            demo("sandbox", "inject", fault, "--clear")
    run = demo.await_workload("long", status="Running", restarts=1)
    assert run["restarts_counted"] == 0
    assert ready_nodes(demo) == [2, 2]

    assert "began\n" in follower.stdout
    demo("workload", "delete", "long")
    assert "began" not in follower.stdout.read()
    assert 'workload "long" has gone' in follower.communicate()[1]


def test_with_no_controller_peers_that_crash_fail_the_run_and_the_dead_node_is_named(demo):
    demo("cluster", "update", "--no-controller")
    eventually(lambda: not demo.get("pods", "-n", "slipway-system")["items"])
    # The second slice aborts, as JAX would, when the test gives it a name to find.
    abort = "until getent hosts abort; do sleep 0.1; done; exit 134"
    command = f'if [ "$MEGASCALE_SLICE_ID" = 0 ]; then sleep 600; else {abort}; fi'
    demo.submit("fragile", command, "--no-supervisor", hardware=TWO_SLICES)
    demo.await_workload("fragile", status="Running")
    first, *_, last = demo.pods("fragile")
    follower = demo.start("workload", "logs", "fragile", "--follow")
    assert follower.stdout.readline().startswith("XPK Start")

    demo("sandbox", "inject", "node-down", "--node", first["spec"]["nodeName"])
    try:
        demo.await_workload("fragile", status="Starting")
        demo.kubectl("expose", "pod", last["metadata"]["name"], "--name=abort", "--cluster-ip=None")
        waited = demo("workload", "wait", "fragile", "--timeout", "60", expect=125)
        cause = "which ran worker 0 of slice 0, stopped answering"
        assert f"node {first['spec']['nodeName']}, {cause}" in waited.stderr
        assert "may be cut short" in follower.communicate(timeout=60)[1]
    finally:
        demo("sandbox", "inject", "node-down", "--clear")
        demo.kubectl("delete", "service", "abort", "--ignore-not-found")
