"""Pods whose NICs and servers the sandbox only stands in for are still scheduled, and run."""

import pytest

from harness.cli import eventually
from harness.sandbox import Sandbox, running

pytestmark = pytest.mark.exhaustive


def await_running(sandbox, workload, pods):
    """Returns the statuses of all the containers, once every pod is ready."""

    def probe():
        found = [pod["status"] for pod in sandbox.pods(workload)]
        statuses = [
            status
            for pod in found
            for status in pod.get("initContainerStatuses", []) + pod.get("containerStatuses", [])
        ]
        running = sum(pod["phase"] == "Running" for pod in found)
        return running == pods and all(status["ready"] for status in statuses) and statuses

    return eventually(probe)


def test_gpu_and_pathways_pods_run(tmp_path):
    with running(Sandbox(tmp_path)) as sandbox:
        sandbox("cluster", "create", "--device-type=h100-80gb-8", "--num-nodes=2", "--spot")
        gpus = ("--device-type=h100-80gb-8", "--num-nodes=2")
        sandbox.submit("gpus", "sleep infinity", hardware=gpus)
        statuses = await_running(sandbox, "gpus", 2)
        assert "tcpx-daemon" in {status["name"] for status in statuses}

        sandbox("cluster", "create-pathways", "--add", "--tpu-type=v5p-16", "--spot")
        sandbox(
            "workload", "create-pathways", "--workload=paths", "--tpu-type=v5p-16", "--headless"
        )
        statuses += await_running(sandbox, "paths", 3)
        assert {status["restartCount"] for status in statuses} == {0}
