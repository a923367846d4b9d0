"""`workload why` and its kin, on situations that really come about. No status is ever patched."""

import json
import re
import time
from contextlib import contextmanager
from datetime import datetime, timedelta

from harness.cli import eventually
from harness.sandbox import TWO_SLICES
from harness.workloads import job_set_in

ONE_HOST = ("--tpu-type", "v5p-8")
KUEUE = "kueue.x-k8s.io/v1beta2"
POOL = "cloud.google.com/gke-nodepool"


def why(demo, name, reason, words="", until=lambda _: True, **wanted):
    """Waits for that answer, and shows the last one if it never comes."""
    deadline = time.monotonic() + 90
    while True:
        answer = demo.json("workload", "why", name)
        said = " ".join([answer["summary"], *answer["evidence"]])
        fits = answer["reason"] == reason and wanted.items() <= answer.items()
        if fits and words in said and until(answer):
            assert answer["next"]
            return answer
        assert time.monotonic() < deadline, json.dumps(answer, indent=1)
        time.sleep(0.25)


def patch(**spec):
    return "--pod-patch=" + json.dumps({"spec": spec})


def in_container(**fields):
    return patch(containers=[{"name": "jax-tpu", **fields}])


def draft(demo, name, command="sleep 600", hardware=("--tpu-type", "v5p-16")):
    """The JobSet that slipway would submit, for what only another tool would get wrong."""
    return job_set_in(demo.submit(name, command, "--dry-run", hardware=hardware)["steps"])


def pod_spec(job_set):
    return job_set["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["spec"]


def create(demo, *objects):
    demo.kubectl("create", "-f", "-", stdin="\n".join(map(json.dumps, objects)))


@contextmanager
def created(demo, *objects):
    create(demo, *objects)
    try:
        yield
    finally:
        demo("workload", "delete", "--force")
        demo.kubectl("delete", "-f", "-", stdin="\n".join(map(json.dumps, objects)))


@contextmanager
def groups(demo, **flags):
    try:
        for name, words in flags.items():
            demo("cluster", "create", f"--group={name}", *words.split())
        yield
    finally:
        demo.clear()
        demo("cluster", "release", "--force", *(f"--group={name}" for name in flags))


def slices(demo):
    """The names of the nodes of each v5p-16 slice."""
    pools = {}
    for node in demo.get("nodes", "-l", "cloud.google.com/gke-tpu-topology=2x2x2")["items"]:
        pools.setdefault(node["metadata"]["labels"][POOL], []).append(node["metadata"]["name"])
    return [pools[name] for name in sorted(pools)]


GREEDY = "python3 -c 'import time; x = b\"x\" * (200 << 20); time.sleep(600)'"
SECRET = {"name": "A", "valueFrom": {"secretKeyRef": {"name": "absent", "key": "k"}}}
COMPANION = {"labelSelector": {"matchLabels": {"a": "b"}}, "topologyKey": POOL}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
# For each workload: its flags, the reason, and what the answer has to name.
CANNOT_START = {
    "image": (in_container(image="gcr.io/local/absent:1"), "ImagePullFailed", "local/absent:1"),
    "selector": (patch(nodeSelector={"disk": "ssd"}), "SelectorMismatch", "disk=ssd"),
    "huge": (in_container(resources={"requests": {"cpu": "999"}}), "NodesTooSmall", "999 CPUs"),
    "secret": (in_container(env=[SECRET]), "ContainerCannotStart", 'secret "absent"'),
    "account": (patch(serviceAccountName="nobody"), "PodsRefused", "nobody"),
    "mount": (
        patch(volumes=[{"name": "v", "configMap": {"name": "absent"}}]),
        "VolumeUnavailable",
        'configmap "absent"',
    ),
    "claim": (
        patch(volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "absent"}}]),
        "VolumeUnavailable",
        'persistentvolumeclaim "absent"',
    ),
    "lonely": (
        patch(affinity={"podAffinity": {REQUIRED: [COMPANION]}}),
        "Unknown",
        "didn't match pod affinity rules",
    ),
    "scheduler": ("--scheduler=mine", "WaitingForScheduler", "scheduler mine"),
}


def test_pods_that_cannot_start_and_pods_that_are_killed(demo):
    with groups(demo, many="--tpu-type=v5p-8 --num-slices=13 --spot"):
        for name, (flag, *_) in CANNOT_START.items():
            demo.submit(name, "sleep 600", flag, hardware=ONE_HOST)
        demo.submit("greedy", GREEDY, "--memory=64Mi", hardware=ONE_HOST)
        demo.submit("typo", "true", in_container(command=["/absent"]), hardware=ONE_HOST)
        demo.submit("slow", "sleep 600", "--max-run-seconds=1", hardware=ONE_HOST)
        server = ("--docker-image=x", "--command=echo no model; exit 4", "--port=80")
        demo("workload", "serve", "chat", *ONE_HOST, *server)

        for name, (_, reason, words) in CANNOT_START.items():
            why(demo, name, reason, words, status="Starting")
        killed = why(demo, "greedy", "OutOfMemory", "no restart was left", status="Failed")
        assert killed["failure"]["exit_code"] == 137
        why(demo, "typo", "ContainerCannotStart", "/absent", status="Failed")
        why(demo, "slow", "TimedOut", status="Failed")
        why(
            demo,
            "chat",
            "CrashLoop",
            "exited with 4",
            until=lambda answer: "no model" in answer["failure"]["last_lines"],
        )
        assert "it has ended" in demo.error("workload", "resume", "slow")
        assert "it is a service" in demo.error("workload", "suspend", "chat")

        # The autoscaler takes a failed run's pods along with their nodes.
        demo.kubectl("delete", "pods", "-l", "jobset.sigs.k8s.io/jobset-name=greedy")
        why(demo, "greedy", "OutOfMemory")


def test_the_line_preemption_and_suspension(demo):
    watch = ("workload", "list", "--watch", "--workload=first", "--timeout=300")
    watcher, table = demo.start(*watch, "-o", "json"), demo.start(*watch)
    try:
        limit = ("--max-run-seconds=3600", "-tgps", "20")
        demo.submit("holder", "sleep 600", *limit, "--priority=high", hardware=TWO_SLICES)
        why(demo, "holder", "Running", status="Running")
        demo.submit("second", "sleep 600", "--priority=low", hardware=TWO_SLICES)
        demo.submit("first", "sleep 600", *limit)
        line = why(demo, "second", "WaitingForQuota", "at position 2 of 2 in the queue")["line"]
        assert [line[key] for key in ("needed", "quota", "free", "shortfall")] == [16, 16, 0, 16]
        assert [
            (rival["name"], rival["submitter"], rival["priority"], rival["amount"])
            for rival in line["holders"] + line["ahead"]
        ] == [
            ("holder", "you@sandbox.local", "high", 16),
            ("first", "you@sandbox.local", "medium", 8),
        ]
        start = datetime.fromisoformat(line["holders"][0]["since"])
        latest = datetime.fromisoformat(line["latest_start"])
        assert latest - start == 2 * timedelta(seconds=3620)
        traced = demo("workload", "why", "second", "--verbose")
        # Its own Workload is found by the name that Kueue gave it, without a search.
        assert re.search(r"/workloads/jobset-second-\w+ -> 200", traced.stderr)
        assert "job-uid" not in traced.stderr
        text = traced.stdout
        assert re.search(r"^  holder +you@sandbox.local +high +16 chips ", text, re.M), text

        assert len(demo.json("workload", "suspend", "holder", "--dry-run")["steps"]) == 1
        assert demo.json("workload", "suspend", "holder")["status"] == "Suspended"
        assert demo.json("workload", "suspend", "holder")["steps"] == []
        assert "workload resume holder" in why(demo, "holder", "Suspended")["next"]
        why(demo, "first", "Running")
        assert demo.pods("holder") == []
        why(demo, "second", "WaitingForQuota", "is 8 chips short; it is at position 1 of 1")

        demo("workload", "resume", "holder")
        why(demo, "first", "Preempted", 'by "holder", which has a higher priority', status="Queued")
        assert why(demo, "holder", "Running")["failure"] is None
        assert demo.json("workload", "resume", "holder")["steps"] == []
        moments = [
            each["reason"] for each in demo.json("workload", "describe", "first")["timeline"]
        ]
        story = ["Submitted", "Admitted", "Scheduled", "Started", "Preempted", "Killing"]
        assert [reason for reason in dict.fromkeys(moments) if reason in story] == story

        changes = (json.loads(line) for line in watcher.stdout)
        assert any(change["reason"] == "Preempted" for change in changes)
        assert table.stdout.readline().startswith("Jobset Name")
        assert any(re.match(r"first .* Queued +Preempted", row) for row in table.stdout)
        demo("workload", "delete", "first")
        assert table.stderr.readline() == 'Workload "first" was deleted.\n'
        assert any(change["deleted"] for change in changes)
    finally:
        for process in (watcher, table):
            process.kill()
            process.communicate()


def kueue(kind, name, **spec):
    return {"apiVersion": KUEUE, "kind": kind, "metadata": {"name": name}, "spec": spec}


def test_queues_that_will_not_admit(demo):
    (group, *_) = demo.get("clusterqueue", "cluster-queue")["spec"]["resourceGroups"]
    flavor = next(each["name"] for each in group["flavors"] if "v5p-16" in each["name"])

    def queue(name, chips=8, flavor=flavor, resource="google.com/tpu", **more):
        quota = {"name": flavor, "resources": [{"name": resource, "nominalQuota": chips}]}
        quotas = [{"coveredResources": [resource], "flavors": [quota]}]
        return [
            kueue("ClusterQueue", name, namespaceSelector={}, resourceGroups=quotas, **more),
            kueue("LocalQueue", name, clusterQueue=name),
        ]

    objects = [
        *queue("held", stopPolicy="Hold"),
        *queue("small", chips=4),
        *queue("broken", flavor="absent"),
        *queue("gpus", resource="nvidia.com/gpu"),
    ]
    answers = {
        "held": ("QueueHeld", 'queue "held" is held'),
        "small": ("ExceedsQuota", "needs 8 chips, and its queue can never give more than 4"),
        "broken": ("QueueInactive", "absent"),
        "gpus": ("NoMatchingQuota", "google.com/tpu unavailable"),
        "nowhere": ("QueueMissing", 'has no queue "nowhere"'),
        "awaiting-approval": ("AwaitingApproval", ""),
    }
    with created(demo, *objects):
        job_set = draft(demo, "w")
        for name in answers:
            job_set["metadata"]["name"] = name
            job_set["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] = name
            job_set["metadata"]["annotations"]["slipway/submitter"] = "ann@example.com"
            create(demo, job_set)
        for name, (reason, words) in answers.items():
            why(demo, name, reason, words)

        demo.submit("own", "true", "--queue=multislice-queue")
        assert [run["name"] for run in demo.json("workload", "list", "--mine")] == ["own"]
        assert len(demo.json("workload", "list", "--submitter=ann@example.com")) == len(answers)
        assert len(demo.json("workload", "delete", "--mine", "--dry-run")["steps"]) == 1
        why(demo, "own", "Completed")


def test_the_first_worker_to_fail_is_named_while_anything_remembers_it(demo):
    fail = '[ "$TPU_WORKER_ID" = 1 ] && {{ {} }}; sleep 600'.format
    demo.submit("bad", fail(r"printf 'loss \033]0;nan\007\n'; exit 3;"))
    # Only the first attempt fails.
    once = fail('[ "$SLIPWAY_RESTARTS" = 0 ] && echo flaked && exit 42;')
    demo.submit("flaky", once, "--max-restarts=1", "--no-restart-in-place")
    # As under JAX: the worker that raised stays, and its peer is the first to exit.
    lingering = (
        """[ "$TPU_WORKER_ID" = 1 ] && { python3 -c 'raise MemoryError'; sleep 600; }; """
        "until [ -e /tmp/go ]; do sleep 0.1; done; echo Barrier timed out; exit 134"
    )
    demo.submit("bare", lingering, "--no-supervisor")

    failure = why(demo, "bad", "CommandFailed", "worker 1 of slice 0", status="Failed")["failure"]
    assert (failure["slice"], failure["worker"], failure["exit_code"]) == (0, 1, 3)
    assert failure["class"] == "code"
    assert "loss \x1b]0;nan\x07" in failure["last_lines"]
    text = demo("workload", "describe", "bad").stdout
    assert r"loss \x1b]0;nan\x07" in text
    assert re.search(r"^  0 +1 +Failed +3 +demo-np-", text, re.M), text
    demo.kubectl("delete", "pods", "-l", "jobset.sigs.k8s.io/jobset-name=bad")
    why(demo, "bad", "CommandFailed", "worker 1 of slice 0 exited with 3")

    # The pod is gone with the restart, so its last lines and its code are Cloud Logging's.
    restarted = why(demo, "flaky", "CommandFailed", "slice 0 exited with 42", status="Running")
    assert restarted["failure"]["worker"] == 1
    assert "flaked" in restarted["failure"]["last_lines"]

    demo.await_workload("bare", status="Running")
    eventually(lambda: "MemoryError" in demo("workload", "logs", "bare", "--worker=1").stdout)
    demo.kubectl("exec", demo.pods("bare")[0]["metadata"]["name"], "--", "touch", "/tmp/go")
    failure = why(demo, "bare", "CommandFailed", "raised MemoryError", status="Failed")["failure"]
    assert (failure["worker"], failure["class"]) == (1, "host-memory")

    raising = "python3 -c 'raise FloatingPointError(1)'"
    once = fail(f'[ "$SLIPWAY_RESTARTS" = 0 ] && {{ {raising}; exit 42; }};')
    demo.submit("mended", once, "--max-restarts=1")
    mended = why(demo, "mended", "CommandFailed", "the last one was in place", status="Running")
    failure = mended["failure"]
    assert (failure["worker"], failure["class"]) == (1, "numerics"), json.dumps(mended)

    # As after an hour, when only the ledger knows.
    demo.kubectl("delete", "--raw", "/api/v1/namespaces/default/events")
    why(demo, "flaky", "CommandFailed", "worker 1 of slice 0 exited with 42")
    described = demo.json("workload", "describe", "bad")["timeline"]
    assert {"Submitted", "Admitted", "FailJobSetFailurePolicyAction"} <= {
        moment["reason"] for moment in described
    }
    demo.kubectl("delete", "jobset", "bad")
    gone = why(demo, "bad", "CommandFailed", "from its ledger", status="Failed")
    assert (gone["failure"]["worker"], gone["failure"]["exit_code"]) == (1, 3)
    assert demo.json("workload", "why", gone["id"]) == gone


def test_nodes_that_will_not_take_it(demo):
    (node, _), _ = slices(demo)
    squatter = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "squatter"}}
    squatter["spec"] = pod_spec(draft(demo, "w")) | {"nodeName": node}
    with created(demo, squatter):
        demo.submit("wide", "sleep 600", hardware=TWO_SLICES)
        why(demo, "wide", "NodesOccupied", f"squatter holds the chips of node {node}, outside")
        demo.kubectl("taint", "node", node, "team=vision:NoSchedule")
        try:
            why(demo, "wide", "UntoleratedTaint", f"team=vision:NoSchedule of node {node}")
            demo.kubectl("cordon", node)
            why(demo, "wide", "NodesCordoned", node)
        finally:
            demo.kubectl("uncordon", node)
            demo.kubectl("taint", "node", node, "team-")
    demo.clear()

    split = draft(demo, "split")
    del split["metadata"]["annotations"]["alpha.jobset.sigs.k8s.io/exclusive-topology"]
    own = {"matchLabels": {"jobset.sigs.k8s.io/jobset-name": "split"}}
    apart = {REQUIRED: [{"labelSelector": own, "topologyKey": POOL}]}
    pod_spec(split)["affinity"] = {"podAntiAffinity": apart}
    create(demo, split)
    why(demo, "split", "SliceSplit", "demo-np-0 and demo-np-1", status="Running")


def test_nodes_that_go_away(demo):
    def running(restarts):
        demo.await_workload("long", status="Running", restarts=restarts)
        return demo.pods("long")[0]["spec"]["nodeName"]

    def await_slices():
        eventually(lambda: sum(map(len, slices(demo))) == 4)

    demo.submit("long", "sleep 600")
    demo("sandbox", "inject", "preempt", "--node", running(0))
    node = running(1)
    why(demo, "long", "SpotPreempted", "1 restart, 0 counted", status="Running")
    without_google = demo.json("workload", "why", "long", "--context", demo.context)
    assert without_google["reason"] == "SpotPreempted"

    demo("sandbox", "inject", "maintenance", "--node", node, "--notice=2")
    node = running(2)
    why(demo, "long", "Maintenance", status="Running")

    demo("sandbox", "inject", "node-down", "--node", node)
    try:
        why(demo, "long", "NodeFailed", f"{node}, which runs worker 0", status="Starting")
    finally:
        demo("sandbox", "inject", "node-down", "--clear")
    replacement = running(3)
    assert why(demo, "long", "NodeFailed", status="Running")["failure"]["node"] == node

    await_slices()
    # As in an upgrade. Otherwise the run might restart on the slice's other node, and wait there.
    (drained,) = (nodes for nodes in slices(demo) if replacement in nodes)
    demo.kubectl("cordon", *drained)
    demo.kubectl("drain", replacement, "--force", "--ignore-daemonsets", "--delete-emptydir-data")
    try:
        why(
            demo, "long", "NodeDrained", replacement, until=lambda it: "4 restarts" in it["summary"]
        )
    finally:
        demo.kubectl("uncordon", *drained)
    running(4)
    why(demo, "long", "NodeDrained", replacement, status="Running")

    demo.kubectl("delete", "pod", demo.pods("long")[1]["metadata"]["name"], "--wait=false")
    why(demo, "long", "PodDeleted", "worker 1 of slice 0", status="Failed")


def test_capacity_that_does_not_come(demo):
    scaled = "--tpu-type=v6e-16 --spot --enable-autoscaling"
    with groups(demo, scaled=scaled, flex="--device-type=l4-1 --flex"):
        demo("sandbox", "inject", "stockout")
        try:
            demo.submit("scaled", "sleep 600", hardware=["--tpu-type=v6e-16"])
            demo.submit("flex", "sleep 600", hardware=["--device-type=l4-1"])
            why(demo, "scaled", "Stockout", "GCE out of resources", status="Starting")
            why(demo, "flex", "WaitingForCapacity", "flex-start", status="Provisioning")
            demo("sandbox", "inject", "quota")
            why(demo, "scaled", "CloudQuota", "GCE quota exceeded")
        finally:
            demo("workload", "delete", "--force")
            demo("sandbox", "inject", "stockout", "--clear")
            demo("sandbox", "inject", "quota", "--clear")

        # Kueue does not count a JobSet that names no queue, so two can want the one slice.
        demo.clear()
        demo.submit("scaled", "sleep 600", hardware=["--tpu-type=v6e-16"])
        extra = draft(demo, "extra", hardware=["--tpu-type=v6e-16"])
        del extra["metadata"]["labels"]["kueue.x-k8s.io/queue-name"]
        why(demo, "scaled", "Running")
        create(demo, extra)
        why(demo, "extra", "AutoscalerLimit", "pool scaled-np-0 is at its limit of 4 nodes")
