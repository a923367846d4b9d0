"""slipway's own controller: how it is installed, and what it does while nobody is looking."""

import json
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

from harness.cli import BIN, ROOT, eventually
from harness.peers import live_xpk, manifests_in, xpk_dry_run
from harness.workloads import job_set_in

HOME = ("-n", "slipway-system")
DEPLOYMENT = (*HOME, "deployment/slipway-controller")
CONTROLLER = "system:serviceaccount:slipway-system:slipway-controller"
UPDATE = ("cluster", "update")


def standing(sandbox):
    return sandbox.json("cluster", "describe")["controller"]


def doctors_line(sandbox):
    (line,) = (it for it in sandbox.json("doctor") if it["check"] == "slipway's controller")
    return line


def step_ids(sandbox, *words):
    return [step["id"] for step in sandbox.json(*words)["steps"]]


def allowed(sandbox, user, *actions):
    """Those of the actions that the API server allows. Each is VERB RESOURCE[:NAME] [NAMESPACE]."""

    def review(action):
        verb, target, *space = action.split()
        resource, group, part, name = re.fullmatch(
            r"(\w+)\.?([\w.-]*)/?(\w*):?(.*)", target
        ).groups()
        asked = {"verb": verb, "resource": resource, "group": group, "subresource": part}
        asked |= {"name": name, "namespace": "".join(space)}
        spec = {"user": user, "resourceAttributes": asked}
        return {
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SubjectAccessReview",
            "spec": spec,
        }

    reviews = "\n".join(json.dumps(review(action)) for action in actions)
    words = ("create", "--validate=false", "-f-", "-o", "jsonpath={.status.allowed} ")
    answers = sandbox.kubectl(*words, stdin=reviews).split()
    return [action for action, answer in zip(actions, answers, strict=True) if answer == "true"]


def test_it_runs_from_the_image_that_slipway_made_of_itself(demo):
    state = eventually(lambda: (it := standing(demo))["state"] == "up" and it)
    assert re.fullmatch(r"gcr.io/local/slipway-controller@sha256:\w{64}", state["image"])
    assert state["edition"].startswith(demo.json("version")["version"] + ".")
    assert doctors_line(demo)["status"] == "ok"
    (pod,) = demo.get("pods", *HOME)["items"]
    assert "default-pool" in pod["spec"]["nodeName"]

    # The machine stands in for the base image, which may supply only the C library.
    maps = demo.kubectl("exec", *DEPLOYMENT, "--", "cat", "/proc/1/maps")
    files = {Path(it) for it in re.findall(r"r-xp .* (/\S+)$", maps, re.M)}
    assert {Path("/app/slipway"), Path("/app/lib/libcurl.so.4")} <= files
    others = {re.match("[a-z]+", it.name)[0] for it in files if it.parts[1] != "app"}
    assert others <= {"ld", "libc", "libm", "libdl", "libpthread", "librt", "libresolv", "libutil"}


def test_an_unchanged_program_is_not_pushed_again(demo, tmp_path):
    eventually(lambda: standing(demo)["state"] == "up")
    quiet = demo(*UPDATE, "--verbose")
    assert "Nothing had to change" in quiet.stdout
    assert "/v2/" not in quiet.stderr
    # It could not be packed without a temporary folder.
    upgrade = ("cluster", "upgrade", "--controllers")
    again = demo(*upgrade, env={"TMPDIR": str(tmp_path / "absent")})
    assert ("Nothing had to change" in again.stdout, again.stderr) == (True, "")
    # Packed anew, with another library loaded, it is the same image.
    for cached in Path(demo.env["SLIPWAY_HOME"], "cache", "layers").iterdir():
        cached.unlink()
    env = {"LD_PRELOAD": "libanl.so.1", "ASAN_OPTIONS": "verify_asan_link_order=0"}
    again = demo(*upgrade, env=env)
    assert ("Nothing had to change" in again.stdout, again.stderr) == (True, "")


def test_it_may_not_do_what_it_need_not(demo):
    needed = ["watch pods", "create ledgers.slipway.internal default"]
    needed += ["create jobsets.jobset.x-k8s.io team", "patch configmaps:slipway-readiness default"]
    needless = [
        *(f"{verb} secrets {space}" for verb in ("get", "list") for space in ("", HOME[1])),
        *("create pods default", "create pods/exec default", "delete nodes"),
        *("patch configmaps:slipway-presets default", "get configmaps kube-system"),
        *("delete clusterqueues.kueue.x-k8s.io", "list configmaps"),
        "update leases.coordination.k8s.io:kube-scheduler kube-system",
        "create clusterrolebindings.rbac.authorization.k8s.io",
        "patch deployments.apps slipway-system",
        *(f"delete {it}.slipway.internal default" for it in ("timesheets", "auditrecords")),
    ]
    assert allowed(demo, CONTROLLER, *needed, *needless) == needed


def test_a_team_may_read_its_own_ledgers_and_change_none(demo):
    # A whole queue takes long to come and go, and only its roles matter here.
    words = ("readers", "--quota=v5p-16=1", "--member=ana", "--approver=ben", "--dry-run")
    planned = [
        it["object"]
        for it in demo.json("queue", "create", *words)["steps"]
        if it["action"] == "apply"
    ]
    for kinds in (("Namespace",), ("ClusterRole", "ClusterRoleBinding", "RoleBinding")):
        items = [
            it for it in planned if it["kind"] in kinds and "pod" not in it["metadata"]["name"]
        ]
        demo.kubectl(
            "apply", "-f-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        )
    reads = [f"{verb} ledgers.slipway.internal readers" for verb in ("get", "list", "watch")]
    reads.append("get leases.coordination.k8s.io:slipway-controller slipway-system")
    writes = ("create", "update", "patch", "delete", "deletecollection")
    others = [
        *(f"{verb} ledgers.slipway.internal readers" for verb in writes),
        *("get ledgers.slipway.internal default", "list ledgers.slipway.internal"),
        "update leases.coordination.k8s.io:slipway-controller slipway-system",
        "get secrets:slipway-destinations slipway-system",
    ]
    eventually(lambda: all(allowed(demo, user, *reads) == reads for user in ("ana", "ben")))
    assert allowed(demo, "ana", *others) + allowed(demo, "ben", *others) == []


def test_nobody_submits_in_anothers_name_or_erases_use_whatever_their_role(demo):
    rules = [
        {"apiGroups": ["jobset.x-k8s.io", "slipway.internal"], "resources": ["*"], "verbs": ["*"]}
    ]
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "rules": rules}
    demo.kubectl("apply", "-f-", stdin=json.dumps(role | {"metadata": {"name": "wide"}}))
    demo.kubectl("create", "rolebinding", "wide", "--role=wide", "--user=cy")
    eventually(lambda: allowed(demo, "cy", "create jobsets.jobset.x-k8s.io default"))

    def refusal(thing):
        words = [demo.parts / "kubectl", "--as=cy", "create", "--dry-run=server", "-f-"]
        options = {"env": demo.env, "capture_output": True, "text": True, "timeout": 120}
        return subprocess.run(words, input=json.dumps(thing), **options).stderr

    job_set = job_set_in(demo.submit("mine", "true", "--dry-run")["steps"])
    assert "must name you" in refusal(job_set)
    job_set["metadata"]["annotations"]["slipway/submitter"] = "cy"
    assert refusal(job_set) == ""
    sheet = {"apiVersion": "slipway.internal/v1", "kind": "Timesheet", "metadata": {"name": "s"}}
    assert "only slipway's controller" in refusal(sheet)


def await_ledger(sandbox, name, test):
    def probe():
        found = sandbox.get("ledgers", "-l", f"slipway/name={name}")["items"]
        return found and test(found[0]["spec"]) and found[0]["spec"]

    return eventually(probe)


def test_it_keeps_what_befell_a_workload_of_xpks_past_its_ttl(demo):
    fail = "echo CUDA out of memory with $HF_TOKEN; exit 1"
    command = f"if [ $TPU_WORKER_ID = 1 ]; then {fail}; fi"
    words = ("--workload=theirs", "--tpu-type=v5p-16", "--docker-image=python:3.10")
    words += ("--cluster=demo", "--env=HF_TOKEN=correct-horse-battery", f"--command={command}")
    (job_set,) = manifests_in(xpk_dry_run("workload", "create", *words))
    demo.kubectl("apply", "-f-", stdin=json.dumps(job_set))
    await_ledger(demo, "theirs", lambda it: it["outcome"]["status"] == "Failed")
    demo.kubectl(
        "patch", "jobset/theirs", "--type=merge", '-p={"spec":{"ttlSecondsAfterFinished":0}}'
    )
    ledger = await_ledger(demo, "theirs", lambda it: it["outcome"]["gone"])

    (attempt,) = ledger["attempts"]
    assert (attempt["device"], attempt["capacity"], attempt["chips"]) == ("v5p-16", "spot", 8)
    assert (attempt["ending"], attempt["exact"], len(attempt["nodes"])) == ("Failed", True, 2)
    assert (attempt["cause"]["class"], attempt["cause"]["worker"]) == ("device-memory", "0/1")
    assert "CUDA out of memory with <masked>" in attempt["cause"]["lines"]
    assert demo.json("ops", "get", "theirs")["attempts"] == [attempt]
    assert demo.json("workload", "why", "theirs")["failure"]["class"] == "device-memory"
    demo("workload", "wait", "theirs", expect=125)

    eventually(lambda: demo.get("ledgers", "-l", "slipway/name=theirs,slipway/filed")["items"])
    demo.kubectl("delete", "ledgers", "-l", "slipway/name=theirs")
    usage = demo.json("usage", "--by=run")
    hours = sum(it["chip_hours"] for it in usage["rows"] if it["run"] == "theirs")
    assert hours * 3600 == pytest.approx(attempt["chip_seconds"])


@contextmanager
def controller_down(sandbox):
    sandbox.kubectl("scale", *DEPLOYMENT, "--replicas=0")
    try:
        eventually(lambda: not sandbox.get("pods", *HOME)["items"])
        yield
    finally:
        sandbox.kubectl("scale", *DEPLOYMENT, "--replicas=1")


def test_a_new_controller_goes_on_where_the_last_was_stopped(demo):
    command = (
        "[ $SLIPWAY_RESTARTS = 2 ] && exit 0; echo began $SLIPWAY_RESTARTS; "
        "until [ -e /tmp/$SLIPWAY_RESTARTS ]; do sleep 0.1; done; echo CUDA out of memory; exit 42"
    )
    # No controller is there to count restarts in place, so the first pods get a share.
    with controller_down(demo):
        demo.submit("night", command, "--max-restarts=4")

    def crash(attempt):
        for worker in (0, 1):
            demo.await_log("night", f"began {attempt}", f"--worker={worker}")
        demo("workload", "exec", "night", "--worker=1", "--", "touch", f"/tmp/{attempt}")

    crash(0)
    await_ledger(demo, "night", lambda it: len(it["attempts"]) == 2)
    with controller_down(demo):
        crash(1)
        demo("workload", "wait", "night")
    ledger = await_ledger(demo, "night", lambda it: it["outcome"]["status"] == "Succeeded")
    attempts = ledger["attempts"]
    assert [it["ending"] for it in attempts] == ["Failed", "Failed", "Succeeded"]
    assert [it["start"] for it in attempts[1:]] == [it["end"] for it in attempts[:2]]
    assert [it["cause"]["worker"] for it in attempts[:2]] == ["0/1", "0/1"]
    assert (ledger["totals"]["restarts_counted"], ledger["totals"]["inexact"]) == (2, 0)
    assert demo.workload("night")["restarts"] == 2


@pytest.mark.exhaustive
def test_a_run_that_comes_back_from_the_queue_does_not_get_its_share_again(demo):
    script = "echo began $SLIPWAY_EXECUTION/$SLIPWAY_RESTARTS; "
    script += "[ $SLIPWAY_EXECUTION/$SLIPWAY_RESTARTS = 0/1 ] && sleep 600; exit 42"
    with controller_down(demo):
        demo.submit("halved", script, "--max-restarts=2", hardware=("--device-type=cpu",))
        demo.await_log("halved", "began 0/1")
        demo("workload", "suspend", "halved")
        demo("workload", "resume", "halved")
        run = demo.json("workload", "wait", "halved", "--timeout=90", expect=125)
        (pod,) = demo.pods("halved")
    assert (run["reason"], demo.get("jobset/halved")["status"]["restarts"]) == (
        "RestartsExhausted",
        1,
    )
    assert "in place" not in demo.kubectl("logs", pod["metadata"]["name"])


def test_it_can_be_left_out_and_a_push_that_fails_leaves_a_cluster_that_works(demo):
    image = standing(demo)["image"]
    assert "slipway-system/deployment/slipway-controller" in step_ids(
        demo, *UPDATE, "--no-controller"
    )
    assert step_ids(demo, *UPDATE) == []
    assert standing(demo)["state"] == "off"
    assert demo.get("crd", "ledgers.slipway.internal")

    denied = demo(*UPDATE, "--image-repository=gcr.io/not-ours/controller")
    assert "Cluster demo is ready" in denied.stdout
    assert "cannot install slipway's controller" in denied.stderr
    assert "roles/artifactregistry.createOnPushWriter" in denied.stderr
    assert (
        demo.get(
            "deployments,serviceaccounts,roles", *HOME, "--field-selector=metadata.name!=default"
        )["items"]
        == []
    )
    assert "next: run `slipway cluster update" in demo("cluster", "describe").stdout
    assert doctors_line(demo)["status"] == "warning"
    assert step_ids(demo, *UPDATE, "--fail-on-drift") == []

    planned = step_ids(demo, *UPDATE, "--dry-run")
    assert step_ids(demo, *UPDATE) == planned
    assert eventually(lambda: (it := standing(demo))["state"] == "up" and it)["image"] == image


# It keeps one post waiting for ever, and refuses the first to another path.
RECEIVER = """
import json, threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
refused = threading.Event()
class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/hush/slow":
            threading.Event().wait()
        busy = 200 if refused.is_set() else 503
        status = {"/hush/moved": 307, "/hush/busy": busy}.get(self.path, 200)
        if status == 503:
            refused.set()
        if status == 200:
            print(json.dumps({"path": self.path, **body}), flush=True)
        self.send_response(status)
        self.send_header("Location", "/hush/elsewhere")
        self.end_headers()
    def log_message(self, *_): pass
ThreadingHTTPServer(("", 8000), Receiver).serve_forever()
"""
HOOK = "http://hook.hooks.svc.cluster.local:8000/hush/"


@pytest.fixture(scope="module")
def posts(shared_sandbox):
    """Starts a webhook in a pod, and gives a function that lists what that has taken."""
    sandbox = shared_sandbox
    probe = {"readinessProbe": {"tcpSocket": {"port": 8000}, "periodSeconds": 1}}
    patch = json.dumps({"spec": {"containers": [{"name": "hook", **probe}]}})
    sandbox.kubectl("create", "namespace", "hooks")
    eventually(lambda: sandbox.get("serviceaccounts", "-n", "hooks")["items"])
    sandbox.kubectl(
        *("run", "hook", "-n", "hooks", "--image=python:3.10", "--port=8000"),
        *("--override-type=strategic", "--overrides", patch),
        *("--command", "--", "python3", "-c", RECEIVER),
    )
    sandbox.kubectl("expose", "pod", "hook", "-n", "hooks")
    sandbox.kubectl("wait", "pod/hook", "-n", "hooks", "--for=condition=Ready", "--timeout=90s")

    def taken(path):
        lines = sandbox.kubectl("logs", "hook", "-n", "hooks").splitlines()
        bodies = (json.loads(line) for line in lines if line.startswith("{"))
        return [
            {"text": it["text"], **it["metadata"]["event_payload"]}
            for it in bodies
            if it["path"] == f"/hush/{path}"
        ]

    return taken


def test_a_failure_is_told_once_whatever_other_webhooks_do(demo, posts):
    for name in ("slow", "busy", "moved"):
        demo("destination", "create", name, stdin=HOOK + name)
    # The receiver's name may not resolve at once.
    moved = "307, and redirects are not followed"
    eventually(lambda: moved in demo.error("destination", "test", "moved"))
    assert posts("elsewhere") == []

    command = "echo 'ValueError: <!channel> no' >&2; exit 1"
    demo.submit("told", command, "--notify=slow,busy", f"--notify={HOOK}own")
    for path in ("own", "busy"):
        (notice,) = eventually(lambda path=path: posts(path))
        assert (notice["run"], notice["status"], notice["exit_code"]) == ("told", "Failed", 1)
        assert "ValueError: &lt;!channel&gt; no" in notice["text"]
        assert "slipway workload why told --cluster demo" in notice["next"]

    def marks():
        return demo.get("ledger", notice["run_id"])["spec"]["marks"]

    eventually(
        lambda: (
            sum(it.startswith("notice/ended/") for it in marks()) == 2 or "notice/ended" in marks()
        )
    )
    seen = demo.kubectl("get", "jobsets,ledgers,configmaps", "-A", "-o", "json")
    seen += demo.kubectl("logs", *DEPLOYMENT) + demo("destination", "list", "--verbose").stdout
    assert "hush" not in seen

    # The next controller has the slow one still to do, so it looks at the run again.
    demo("destination", "update", "slow", "--file=-", stdin=HOOK + "quick")
    demo.kubectl("delete", "pods", *HOME, "--all")
    eventually(lambda: "notice/ended" in marks())
    demo("destination", "test", "busy")
    assert [it["event"] for it in posts("own") + posts("busy")] == ["ended", "ended", "test"]


def test_a_stall_is_shown_and_told_and_the_run_is_left_alone(demo, posts):
    steps = "for n in $(seq 25); do echo step $n; sleep 0.2; done; sleep 900"
    demo.submit("stuck", steps, "--max-restarts=1", f"--notify={HOOK}stuck")
    (notice,) = eventually(lambda: posts("stuck"), 180)
    assert (notice["event"], "since step 25" in notice["text"]) == ("stalled", True)
    assert demo.await_workload("stuck", status="Running", reason="Stalled")["restarts"] == 0
    answer = demo.json("workload", "why", "stuck")
    assert (answer["reason"], "workload stacks" in answer["next"]) == ("Stalled", True)


def test_only_an_administrator_decides_where_a_teams_notices_go(demo, posts):
    demo("destination", "create", "team", "--queue=told", stdin=HOOK + "team")
    demo("destination", "create", "other", stdin=HOOK + "other")
    people = ("--member=ana", "--approver=ben")
    queue = ("queue", "create", "told", "--quota=v5p-16=1", *people)
    assert "may not use" in demo.error(*queue, "--notify=other")
    demo(*queue, "--notify=team")
    config = yaml.safe_load(Path(demo.env["KUBECONFIG"]).read_text())
    config["users"][0]["user"] = {"token": demo.endpoints["token"], "as": "ana"}
    (demo.folder / "ana").write_text(yaml.safe_dump(config))
    as_ana = {"env": {"KUBECONFIG": str(demo.folder / "ana")}}
    place = ("--context", demo.context)
    job = ("--workload=asks", "--tpu-type=v5p-16", "--command=true", "--queue=told")
    create = ("workload", "create", *job, "--docker-image=x@sha256:" + "0" * 64, *place)
    try:
        for notify, refusal in (
            ("other", 'queue "told" may not use destination "other"'),
            ("teem", 'the cluster has "team"'),
            (HOOK + "mine", "only a cluster administrator"),
        ):
            assert refusal in demo.error(*create, "--notify", notify, **as_ana)
        for verb in (("update", "other", "--all-queues"), ("test", "team"), ("delete", "other")):
            assert "administrator" in demo.error("destination", *verb, *place, **as_ana)
        assert "--notify ''" in demo.error("destination", "delete", "team")

        demo(*create, **as_ana)
        (notice,) = eventually(lambda: posts("team"))
        assert (notice["event"], notice["submitter"]) == ("awaiting_approval", "ana")
        demo("workload", "delete", "asks", "--namespace=told")
        assert eventually(lambda: posts("team")[1:])[0]["status"] == "Stopped"
    finally:
        demo("workload", "delete", "--namespace=told", "--force")
        demo("queue", "delete", "told", "--force")
    demo("destination", "delete", "team")
    assert "team" not in demo.get("secret", "slipway-destinations", *HOME)["data"]


def test_a_run_that_only_restarts_is_ended(demo):
    demo.submit("loop", "exit 42", "--max-restarts=100000", hardware=("--tpu-type=v5p-16",))
    waited = demo("workload", "wait", "loop", "--timeout=150", expect=125)
    assert "times in a row without progress" in waited.stderr
    assert demo.workload("loop")["reason"] == "TooManyRestarts"
    eventually(lambda: not demo.pods("loop"))


def pools_of(sandbox, name):
    """The pool of each node that has a pod of the run."""
    nodes = {
        it["metadata"]["name"]: it["metadata"]["labels"] for it in sandbox.get("nodes")["items"]
    }
    placed = (pod["spec"].get("nodeName") for pod in sandbox.pods(name))
    return {it: nodes[it]["cloud.google.com/gke-nodepool"] for it in placed if it}


def tainted_nodes(sandbox):
    return [
        node["metadata"]["name"]
        for node in sandbox.get("nodes")["items"]
        if any(it["key"] == "slipway/broken-slice" for it in node["spec"].get("taints", []))
    ]


def test_a_peer_that_aborts_beside_a_dead_node_uses_no_restart_and_the_host_gets_a_strike(demo):
    # It aborts as JAX would, when the test gives it a file to find.
    abort = "until [ -e /tmp/abort ]; do sleep 0.1; done; exit 134"
    demo.submit("fragile", abort, "--no-supervisor")
    # With no free slice, the controller does nothing until a worker fails.
    demo.submit("neighbour", "sleep 600")
    for name in ("fragile", "neighbour"):
        demo.await_workload(name, status="Running")
    peer, victim = demo.pods("fragile")
    dead = victim["spec"]["nodeName"]
    demo("sandbox", "inject", "node-down", "--node", dead)
    try:
        touch = "(sleep 0.5; touch /tmp/abort) >/dev/null 2>&1 &"
        demo.kubectl("exec", peer["metadata"]["name"], "--", "sh", "-c", touch)
        assert demo.await_workload("fragile", restarts=1)["restarts_counted"] == 0
        assert eventually(lambda: tainted_nodes(demo)) == [peer["spec"]["nodeName"]]
        (host,) = eventually(lambda: demo.json("cluster", "health")["strikes"])
        assert (host["node"], host["strikes"], host["repeat_offender"]) == (dead, 1, False)
    finally:
        demo("sandbox", "inject", "node-down", "--clear")
    demo.await_workload("fragile", status="Running", restarts=1)
    assert demo.workload("neighbour")["restarts"] == 0
    eventually(lambda: not tainted_nodes(demo) and demo.json("cluster", "health")["strikes"] == [])


@pytest.mark.exhaustive
def test_a_restart_that_jobset_counted_for_a_dead_node_is_given_back(demo):
    abort = "until [ -e /tmp/abort ]; do sleep 0.1; done; exit 134"
    demo.submit("wide", abort, "--no-supervisor", "--num-slices=2", "--max-restarts=1")
    demo.await_workload("wide", status="Running")
    await_ledger(demo, "wide", lambda it: it["attempts"] and it["attempts"][0]["running"])
    *healthy, _, victim = demo.pods("wide")
    dead = victim["spec"]["nodeName"]
    # The sandbox calls a node silent at once, so only a controller that is away is too late.
    demo.kubectl("scale", *DEPLOYMENT, "--replicas=0")
    try:
        eventually(lambda: not demo.get("pods", *HOME)["items"])
        demo("sandbox", "inject", "node-down", "--node", dead)
        touch = "(sleep 0.5; touch /tmp/abort) >/dev/null 2>&1 &"
        demo.kubectl("exec", healthy[0]["metadata"]["name"], "--", "sh", "-c", touch)
        demo.await_workload("wide", restarts=1, restarts_counted=1)
        demo.kubectl("scale", *DEPLOYMENT, "--replicas=1")
        demo.await_workload("wide", restarts=1, restarts_counted=0)
        ledger = await_ledger(
            demo, "wide", lambda it: it["attempts"][0]["end"] and not it["attempts"][0]["counted"]
        )
        cause = ledger["attempts"][0]["cause"]
        assert (cause["reason"], cause["node"]) == ("NodeFailed", dead)
    finally:
        demo.kubectl("scale", *DEPLOYMENT, "--replicas=1")
        demo("sandbox", "inject", "node-down", "--clear")
    demo.await_workload("wide", status="Running", restarts=1, restarts_counted=0)


@pytest.mark.exhaustive
@pytest.mark.parametrize("submitter", ["slipway", "xpk"])
def test_a_run_that_jobset_failed_for_a_dead_node_is_queued_again(demo, tmp_path, submitter):
    name = f"back-{submitter}"
    abort = "until [ -e /tmp/abort ]; do sleep 0.1; done; exit 134"
    words = ("workload", "create", f"--workload={name}", "--tpu-type=v5p-16", "--num-slices=2")
    words += ("--docker-image=x", f"--command={abort}")
    if submitter == "xpk":
        live_xpk(demo, tmp_path)(*words)
    else:
        demo(*words, "--no-supervisor", "--max-run-seconds=9000")
    demo.await_workload(name, status="Running")
    eventually(
        lambda: "slipway/review" in demo.get(f"jobset/{name}")["metadata"].get("annotations", {})
    )
    *healthy, _, victim = demo.pods(name)
    dead = victim["spec"]["nodeName"]
    with demo.start("workload", "wait", name) as waiter:
        try:
            # The sandbox calls a node silent at once, so the controller must be away.
            with controller_down(demo):
                demo("sandbox", "inject", "node-down", "--node", dead)
                touch = "(sleep 0.5; touch /tmp/abort) >/dev/null 2>&1 &"
                demo.kubectl("exec", healthy[0]["metadata"]["name"], "--", "sh", "-c", touch)
                eventually(lambda: demo.get(f"jobset/{name}")["status"].get("terminalState"))
                next(line for line in waiter.stderr if "checking that no node" in line)
            demo.await_workload(name, restarts=1, restarts_counted=0)
            demo("sandbox", "inject", "node-down", "--clear")
            demo.await_workload(name, status="Running", reason="PodsReady")
            assert waiter.poll() is None
        finally:
            waiter.kill()
            demo("sandbox", "inject", "node-down", "--clear")
    first, _ = await_ledger(demo, name, lambda it: len(it["attempts"]) > 1)["attempts"]
    assert (first["cause"]["node"], first["counted"]) == (dead, False)


@pytest.mark.exhaustive
@pytest.mark.parametrize("restarts", [0, 1])
def test_a_crash_beside_a_drained_pod_is_free_even_if_jobset_saw_it_first(demo, restarts):
    name = f"drained-{restarts}"
    command = (
        "trap '[ -e /tmp/stay ] || exit 143' TERM; "
        "until [ -e /tmp/abort ]; do sleep 0.1; done; exit 134"
    )
    flags = ("--num-slices=2", "--no-supervisor", f"--max-restarts={restarts}")
    demo.submit(name, command, *flags, "--termination-grace-period-seconds=60")
    demo.await_workload(name, status="Running")
    job_set = f"jobset/{name}"
    eventually(lambda: "slipway/review" in demo.get(job_set)["metadata"].get("annotations", {}))
    healthy, *_, victim = (pod["metadata"]["name"] for pod in demo.pods(name))
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": victim}}
    demo.kubectl("exec", victim, "--", "touch", "/tmp/stay")
    with controller_down(demo):
        path = f"/api/v1/namespaces/default/pods/{victim}/eviction"
        demo.kubectl("create", "--raw", path, "-f", "-", stdin=json.dumps(eviction))
        touch = "(sleep 0.5; touch /tmp/abort) >/dev/null 2>&1 &"
        demo.kubectl("exec", healthy, "--", "sh", "-c", touch)
        judged = "restartsCountTowardsMax" if restarts else "terminalState"
        eventually(lambda: demo.get(job_set)["status"].get(judged))
    demo.await_workload(name, restarts=1, restarts_counted=0)
    demo.kubectl("exec", victim, "--", "sh", "-c", touch)
    demo.await_workload(name, status="Running", reason="PodsReady")


@pytest.mark.exhaustive
@pytest.mark.parametrize("submitter", ["slipway", "xpk"])
@pytest.mark.parametrize("worker", [0, 1])
def test_a_run_leaves_a_dead_node_for_a_free_slice(demo, tmp_path, submitter, worker):
    words = ("--workload=moved", "--tpu-type=v5p-16", "--docker-image=x", "--command=sleep 900")
    (demo if submitter == "slipway" else live_xpk(demo, tmp_path))("workload", "create", *words)
    demo.await_workload("moved", status="Running")
    before = pools_of(demo, "moved")
    demo("sandbox", "inject", "node-down", "--node", list(before)[worker])
    try:
        start = time.monotonic()
        running = {"status": "Running", "restarts": 1, "restarts_counted": 0}
        eventually(lambda: running.items() <= demo.workload("moved").items(), 240)
        print(f"running again after {time.monotonic() - start:.0f} s")
        assert set(pools_of(demo, "moved").values()).isdisjoint(before.values())
        failure = demo.json("workload", "why", "moved")["failure"]
        assert (failure["node"], failure["class"]) == (list(before)[worker], "hardware")
    finally:
        demo("sandbox", "inject", "node-down", "--clear")


def test_a_pipeline_goes_on_without_its_driver_and_a_retry_finds_its_runs(demo):
    driver = [sys.executable, ROOT / "examples/pipeline/driver.py", "today", "--device-type=cpu"]
    env = demo.env | {"PATH": f"{BIN}:{demo.env['PATH']}"}

    def start():
        return subprocess.Popen(driver, env=env, cwd=demo.folder, stdout=subprocess.PIPE, text=True)

    with start() as one, start() as twin:
        said = one.communicate()[0]
        assert (twin.communicate()[0], twin.returncode) == (said, 0)
    names = [it["name"] for it in demo.json("workload", "list")]
    assert sorted(said.splitlines()) == sorted(f"{name} succeeded" for name in names)
    demo("workload", "delete", "--force")
    with start() as retry:
        assert retry.communicate()[0] == said
    assert demo.json("workload", "list") == []


def test_runs_wait_for_those_that_they_come_after_and_fail_with_them(demo, tmp_path):
    def git(*words):
        who = ("-c", "user.name=a", "-c", "user.email=a@example.com")
        return subprocess.check_output(["git", *who, *words], cwd=tmp_path, env=demo.env, text=True)

    def submit(name, command, *flags):
        cpu = ("--device-type", "cpu")
        return demo.submit(name, command, *flags, hardware=cpu, cwd=tmp_path)["id"]

    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "first")
    until_told = "until [ -s /tmp/code ]; do sleep 0.1; done; exit $(cat /tmp/code)"
    good = submit("good", until_told, "--cpu=100m")
    (tmp_path / "new.py").touch()
    bad = submit("bad", until_told, "--after=good", "--label=part=late")
    last = submit("last", "true", "--after", f"{good},{bad}", "--label=part=late")
    late = demo.json("workload", "list", "--label=part=late")
    assert [(it["name"], it["reason"]) for it in late] == [
        ("bad", "WaitingForRuns"),
        ("last", "WaitingForRuns"),
    ]
    demo.await_workload("good", status="Running")
    waited = demo.json("workload", "wait", good, "last", "--timeout=100ms", expect=124)
    assert [(it["status"], it["exit_code"]) for it in waited] == [
        ("Running", None),
        ("Queued", None),
    ]
    assert demo.json("workload", "why", "last")["reason"] == "WaitingForRuns"

    def tell(name, code):
        # The pod may end before the command in it has reported.
        with demo.start(
            "workload", "exec", name, "--", "sh", "-c", f"echo {code} >/tmp/code"
        ) as it:
            it.communicate()

    tell("good", 0)
    demo.await_workload("bad", status="Running")
    with demo.start("workload", "wait", good, bad, last, "-o", "json") as waiter:
        next(line for line in waiter.stderr if line.startswith("bad: Running"))
        tell("bad", 3)
        told, waited = waiter.stderr.read(), json.load(waiter.stdout)
    assert waiter.returncode == 125
    assert [(it["reason"], it["exit_code"]) for it in waited] == [
        ("Completed", 0),
        ("CommandFailed", 3),
        ("EarlierRunFailed", None),
    ]
    assert "bad: Starting" not in told
    records = {it["id"]: (it["git_commit"], it["git_clean"]) for it in demo.json("ops", "ls")}
    commit = git("rev-parse", "HEAD").strip()
    assert (records[good], records[bad]) == ((commit, True), (commit, False))
