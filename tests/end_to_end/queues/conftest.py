import pytest

from harness.teams import CLUSTER, PRESET, write


@pytest.fixture(scope="module")
def admin(sandbox_of_chain):
    def prepare(sandbox):
        write(sandbox, "preset.yaml", PRESET)
        write(sandbox, "hub.yaml", "{name: hub, kind: custom, secret: {name: hub}}")
        sandbox("cluster", "create", "-f", write(sandbox, "cluster.yaml", CLUSTER))
        sandbox.kubectl("create", "namespace", "people")

    return sandbox_of_chain(prepare)
