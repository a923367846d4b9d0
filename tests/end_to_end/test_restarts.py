"""Which restarts are free, that the others end, and that Kueue's books follow the pods."""

import json
from contextlib import contextmanager

import pytest

from harness.cli import eventually
from harness.sandbox import TWO_SLICES
from harness.workloads import job_set_in

# Orbax's idiom: all workers stop when one is signalled, and that one is the last to be done.
# The first worker's name goes at the moment of its signal, which stands for the sync point.
STOPPING_TOGETHER = """\
trap 'sleep 3; exit CODE' TERM
first=${MEGASCALE_COORDINATOR_ADDRESS%:*}
until getent hosts "$first" >/dev/null; do sleep 0.2; done
echo training
while getent hosts "$first" >/dev/null || [ "$MEGASCALE_SLICE_ID" = 0 ]; do sleep 0.2; done
exit CODE
"""
SAVING = "trap 'exit CODE' TERM; echo training; while :; do sleep 0.2; done"
# The first slice finishes at once. The second fails when told to, and after that both stay.
UNEVEN = """\
[ "$ATTEMPT" = 0 ] || exec sleep 600
echo training
[ "$MEGASCALE_SLICE_ID" = 0 ] && exit 0
until [ -e /tmp/end ]; do sleep 0.2; done
exit $(cat /tmp/end)
"""


@pytest.fixture(scope="module", autouse=True)
def kueue_as_other_tools_install_it(shared_sandbox):
    """Ours keeps the quota of finished pods, which would hide what the workloads do about it."""
    kueue = ("--namespace=kueue-system",)
    settings = shared_sandbox.get("configmap", "kueue-manager-config", *kueue)
    ours, theirs = "ReclaimablePods: false", "ReclaimablePods: true"
    assert ours in json.dumps(settings)
    shared_sandbox.kubectl("replace", "-f", "-", stdin=json.dumps(settings).replace(ours, theirs))
    shared_sandbox.kubectl("delete", "pods", "--all", *kueue)
    shared_sandbox.kubectl("rollout", "status", "deployment/kueue-controller-manager", *kueue)


def patch(**container):
    path = "metadata.annotations['jobset.sigs.k8s.io/restart-attempt']"
    container["env"] = [{"name": "ATTEMPT", "valueFrom": {"fieldRef": {"fieldPath": path}}}]
    return "--pod-patch=" + json.dumps({"spec": {"containers": [{"name": "jax-tpu", **container}]}})


def chips_charged(demo):
    flavors = demo.get("clusterqueue", "cluster-queue")["status"]["flavorsUsage"]
    resources = [resource for flavor in flavors for resource in flavor["resources"]]
    return sum(int(it["total"]) for it in resources if it["name"] == "google.com/tpu")


def training(demo, name, restarts=0):
    """The pods by name, once the command runs in each, with no restart counted."""
    assert demo.await_workload(name, status="Running", restarts=restarts)["restarts_counted"] == 0
    pods = [pod for pod in demo.pods(name) if "deletionTimestamp" not in pod["metadata"]]
    for pod in pods:
        if "-worker-" not in (pod_name := pod["metadata"]["name"]):
            eventually(lambda pod_name=pod_name: "training" in demo.kubectl("logs", pod_name))
    return pods


def end_workers(demo, pods, code):
    for pod in pods:
        # A failure of the first takes the second with it.
        write = f"echo {code} > /tmp/code; (sleep 0.5; mv /tmp/code /tmp/end) >/dev/null 2>&1 &"
        demo.kubectl("exec", pod["metadata"]["name"], "--", "sh", "-c", write)
        if code != 0:
            break


def evict(demo, pod):
    """What `kubectl drain` does to each pod."""
    name = pod["metadata"]["name"]
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    path = f"/api/v1/namespaces/default/pods/{name}/eviction"
    demo.kubectl("create", "--raw", path, "-f", "-", stdin=json.dumps(eviction))


def run_file(demo, text):
    file = demo.folder / "user" / "file.yaml"
    file.write_text(json.dumps(text))
    return demo.json("run", "-f", file)["name"]


def test_a_slice_that_finishes_early_keeps_its_quota_until_the_run_ends(demo):
    # Kueue loses count only if JobSet makes the Jobs again.
    flags = ("--max-restarts=1", "--no-restart-in-place")
    demo.submit("q", UNEVEN, patch(), *flags, hardware=TWO_SLICES)
    end_workers(demo, training(demo, "q")[2:], 42)
    demo.await_workload("q", status="Running", restarts=1)
    assert chips_charged(demo) == 16
    assert demo.json("workload", "suspend", "q")["status"] == "Suspended"
    eventually(lambda: not demo.pods("q") and chips_charged(demo) == 0)

    # The wrapper itself makes them wait, where no supervisor does.
    demo.submit("even", UNEVEN, patch(), "--no-supervisor", hardware=TWO_SLICES)
    pods = training(demo, "even")
    assert [pod["status"]["phase"] for pod in demo.pods("even")] == ["Running"] * 4
    end_workers(demo, pods[2:], 0)
    demo("workload", "wait", "even", "--timeout=60")


def test_a_run_that_kueue_has_lost_count_of_is_told_truly_and_can_be_stopped(demo):
    # Without the wrapper, its slices end one by one, as those of xpk's workloads do.
    # The first slice ends when told, since JobSet makes no pod for one whose leader has ended.
    script = UNEVEN.replace('[ "$MEGASCALE_SLICE_ID" = 0 ] && exit 0\n', "").replace("$(", "$$(")
    bare = patch(command=["bash", "-c", "trap exit TERM; " + script])
    demo.submit("old", "true", bare, "--max-restarts=1", "-tgps=2", hardware=TWO_SLICES)
    pods = training(demo, "old")
    end_workers(demo, pods[:2], 0)
    eventually(lambda: chips_charged(demo) == 8)
    end_workers(demo, pods[2:], 42)
    demo.await_workload("old", status="Running", restarts=1)

    demo.submit("urgent", "true", "--priority=high", hardware=TWO_SLICES)
    assert demo.await_workload("old", reason="Stopping")["status"] == "Running"
    assert demo.json("workload", "why", "old")["reason"] == "QuotaLost"
    assert demo.json("workload", "suspend", "old")["status"] == "Suspended"
    demo("workload", "wait", "urgent", "--timeout=60")
    demo("workload", "resume", "old")
    demo.await_workload("old", status="Running", reason="PodsReady")
    assert chips_charged(demo) == 16


@pytest.mark.parametrize("code", [0, 143])
def test_workers_that_stop_together_restart_for_free_twice_in_a_row(demo, code):
    script = STOPPING_TOGETHER.replace("CODE", str(code))
    demo.submit("orbax", script, hardware=TWO_SLICES)
    for restarts in range(2):
        first, *_ = training(demo, "orbax", restarts)
        demo("sandbox", "inject", "preempt", "--node", first["spec"]["nodeName"])
    training(demo, "orbax", 2)
    assert chips_charged(demo) == 16


def submit_job(demo, script):
    words = ("--name=job", "--compute-type=v5p-16", "--image=python:3.12", "--restarts=0")
    demo("job", "submit", *words, "--command", script)
    return "job"


def submit_file(demo, script):
    container = {"image": "python:3.12", "command": ["sh", "-c"], "args": [script]}
    return run_file(demo, {"container": container, "hardware": {"type": "v5p-16"}})


def submit_entry_point(demo, script):
    host = demo.endpoints["registry"].split("/")[2]
    login = {"username": "oauth2accesstoken", "password": demo.endpoints["token"]}
    (demo.folder / "config.json").write_text(json.dumps({"auths": {host: login}}))
    words = (f"{host}/library/python:3.12", "--entrypoint=sh,-c", "-t", f"{host}/local/entry")
    demo.tool("crane", "mutate", *words, env={"DOCKER_CONFIG": str(demo.folder)})
    container = {"image": "gcr.io/local/entry", "args": [script]}
    return run_file(demo, {"container": container, "hardware": {"type": "v5p-16"}})


def submit_pathways(demo, script):
    servers = [{"name": name, "resources": None} for name in ("pathways-proxy", "pathways-rm")]
    small = json.dumps({"spec": {"initContainers": servers}})
    words = ("--workload=pw", "--tpu-type=v5p-16", "--docker-image=x", "--cpu=1", "--memory=1Gi")
    head = ("--pathways-head-pool=default-pool", "--pathways-head-patch", small)
    demo("workload", "create-pathways", *words, *head, "--command", script)
    return "pw"


@pytest.mark.parametrize("code", [0, pytest.param(143, marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("submit", [submit_job, submit_file, submit_entry_point, submit_pathways])
def test_a_handler_gets_a_free_restart_under_each_front_end(demo, submit, code):
    name = submit(demo, SAVING.replace("CODE", str(code)))
    evict(demo, training(demo, name)[0])
    *_, last = training(demo, name, 1)
    if submit is submit_pathways:
        evict(demo, last)
        gone = last["metadata"]["name"]

        def has_come_back():
            pods = {pod["metadata"]["name"]: pod["status"]["phase"] for pod in demo.pods(name)}
            return gone not in pods and list(pods.values()) == ["Running"] * 3

        eventually(has_come_back)


def test_a_drained_trial_runs_again(demo):
    container = {"image": "python:3.12", "command": ["sh", "-c", SAVING.replace("CODE", "0")]}
    matrix = {"kind": "mapping", "values": [{"n": 1}]}
    name = run_file(demo, {"container": container, "matrix": matrix})

    def running():
        return [pod for pod in demo.pods(name) if pod["status"]["phase"] == "Running"]

    (first,) = eventually(running)
    eventually(lambda: "training" in demo.kubectl("logs", first["metadata"]["name"]))
    evict(demo, first)
    eventually(lambda: any(pod["metadata"]["uid"] != first["metadata"]["uid"] for pod in running()))


@contextmanager
def on_all_hosts(demo, fault):
    nodes = demo.get("nodes", "-l", "cloud.google.com/gke-tpu-topology")["items"]
    for node in nodes:
        demo("sandbox", "inject", fault, "--node", node["metadata"]["name"])
    try:
        yield
    finally:
        demo("sandbox", "inject", fault, "--clear")


def test_workers_that_cannot_find_each_other_still_end(demo):
    # They end when told, since JobSet makes no pod for a slice whose leader has ended.
    command = "--command=echo training; until [ -e /tmp/end ]; do sleep 0.2; done"
    words = ("--workload=lost", *TWO_SLICES, "--docker-image=x", command, "--dry-run")
    job_set = json.dumps(job_set_in(demo.json("workload", "create", *words)["steps"]))
    port_and_patience = " 18471 600 "
    assert port_and_patience in job_set
    with on_all_hosts(demo, "dns"):
        demo.kubectl("create", "-f", "-", stdin=job_set.replace(port_and_patience, " 18471 1 "))
        end_workers(demo, training(demo, "lost"), 0)
        demo("workload", "wait", "lost", "--timeout=60")
    assert "no sign of the others" in demo("workload", "logs", "lost").stdout


@pytest.mark.parametrize(
    ("fault", "filling", "word"),
    [
        ("low-disk", "head -c 120M /dev/zero > /tmp/big", "disk"),
        ("low-memory", "head -c 300M /dev/zero > /dev/shm/big", "memory"),
    ],
)
def test_a_run_that_fills_its_node_ends_and_is_told_why(demo, fault, filling, word):
    with on_all_hosts(demo, fault):
        demo.submit("modest", SAVING.replace("CODE", "0"))
        evict(demo, training(demo, "modest")[0])
        training(demo, "modest", 1)

        demo.submit("greedy", f'[ "$TPU_WORKER_ID" = 1 ] && {filling}; sleep 600')
        run = demo.json("workload", "wait", "greedy", "--timeout=60", expect=125)
    assert (run["reason"], run["restarts"]) == ("RestartsExhausted", 0)
    answer = demo.json("workload", "why", "greedy")
    assert answer["reason"] == "NodePressure"
    assert f"worker 1 of slice 0, ran out of {word}" in answer["summary"]
    (evicted,) = (pod for pod in demo.pods("greedy") if pod["status"].get("reason") == "Evicted")
    assert "DisruptionTarget" in [it["type"] for it in evicted["status"]["conditions"]]


def test_a_pod_past_its_own_limit_is_not_disrupted(demo):
    limit = patch(resources={"limits": {"ephemeral-storage": "4Mi"}})
    filling = '[ "$TPU_WORKER_ID" = 1 ] && head -c 8M /dev/urandom > /tmp/big; sleep 600'
    demo.submit("bounded", filling, limit, "--max-restarts=1")
    run = demo.json("workload", "wait", "bounded", "--timeout=60", expect=125)
    assert (run["restarts"], run["restarts_counted"]) == (1, 1)
    assert demo.json("workload", "why", "bounded")["reason"] == "OutOfDisk"
