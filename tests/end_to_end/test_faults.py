"""Machines that go away are not the workload's fault."""

import pytest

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
    assert "workload long has gone" in follower.communicate()[1]
