"""Workloads on real Kueue and JobSet, with pods as real processes."""

import base64
import copy
import json
import random
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from harness.cli import BIN, eventually
from harness.peers import go_module, live_xpk
from harness.sandbox import TWO_SLICES
from harness.trips import Counter
from harness.workloads import CASES, job_set_in, our_plans, random_text

AWKWARD = 'a  "b" \'c\' \\n $$ $HOME ${x} `id` $(a b) {"k": [1]} # é\t☃\nenv: -\n'


def log_of(demo, name, *flags):
    return demo("workload", "logs", name, *flags).stdout.splitlines()


def test_command_and_variables_arrive_byte_for_byte(demo):
    command = (
        f"base64 -w0 <<'END' # $(WHO)\n{AWKWARD}$(WHO)\nEND\n"
        'echo; printf %s "$RAW" | base64 -w0; echo; echo "$GREETING"'
    )
    variables = ["WHO=you", f"RAW={AWKWARD}", "GREETING=hi $(WHO), $(NOBODY)"]
    demo.submit("text", command, *(f"--env={variable}" for variable in variables))
    demo("workload", "wait", "text")
    _, script, raw, greeting, _, last = log_of(demo, "text")
    assert base64.b64decode(script).decode() == AWKWARD + "$(WHO)\n"
    assert base64.b64decode(raw).decode() == AWKWARD
    assert (greeting, last) == ("hi you, $(NOBODY)", "EXIT_CODE=0")
    assert demo.json("workload", "logs", "text")[3]["line"] == greeting


def test_random_text_arrives_byte_for_byte(demo):
    source = random.Random(11)
    script = "".join(random_text(source) for _ in range(100))
    values = {f"V{n}": random_text(source) for n in range(100)}
    command = f"base64 -w0 <<'THE END'\n{script}\nTHE END\necho; env -0 | base64 -w0; echo"
    demo.submit("any", command, *(f"--env={name}={value}" for name, value in values.items()))
    demo("workload", "wait", "any")
    arrived, env = (base64.b64decode(line).decode() for line in log_of(demo, "any")[1:3])
    assert arrived == script + "\n"
    assert {f"{name}={value}" for name, value in values.items()} <= set(env.split("\0"))


def test_each_slice_has_a_pool_and_each_worker_an_address_that_its_peers_find(demo):
    command = "until getent hosts net-slice-job-1-1.net; do sleep 0.2; done; echo found; sleep 600"
    created = demo.submit("net", command, hardware=TWO_SLICES)
    assert created["submitter"] == "you@sandbox.local"
    assert demo.await_workload("net", status="Running")["id"] == created["id"]
    demo.await_log("net", "found")

    pods = {pod["spec"]["hostname"]: pod for pod in demo.pods("net")}
    assert len({pod["status"]["podIP"] for pod in pods.values()}) == 4
    assert log_of(demo, "net")[1].split()[0] == pods["net-slice-job-1-1"]["status"]["podIP"]
    label = "cloud.google.com/gke-nodepool"
    pool = {
        n["metadata"]["name"]: n["metadata"]["labels"][label] for n in demo.get("nodes")["items"]
    }
    placed = [pool[pods[name]["spec"]["nodeName"]] for name in sorted(pods)]
    assert placed[0] == placed[1] != placed[2] == placed[3]
    ports = pods["net-slice-job-0-0"]["spec"]["containers"][0]["ports"]
    assert 8431 in [port["containerPort"] for port in ports]
    described = demo.json("cluster", "describe")["pools"]
    assert [entry["workloads"] for entry in described] == [[], ["net"], ["net"]]


def test_a_failure_shows_in_the_pod_the_list_and_wait(demo):
    demo.submit("bad", '[ "$TPU_WORKER_ID" = 1 ] && exit 3; sleep 600', "--max-restarts", "5")
    waited = demo("workload", "wait", "bad", "-o", "json", expect=125)
    run = json.loads(waited.stdout)
    assert (run["status"], run["reason"], run["restarts"]) == ("Failed", "CommandFailed", 0)
    assert "worker 1 of slice 0 exited with 3" in waited.stderr
    assert log_of(demo, "bad", "--worker", "1")[-1] == "EXIT_CODE=3"
    demo("workload", "list", "--wait-for-job-completion", "bad", expect=125)
    header, row = demo("workload", "list", "--filter-by-status", "FAILED").stdout.splitlines()
    assert header.startswith("Jobset Name")
    assert re.match(r"bad .* Failed ", row)
    assert demo.json("workload", "list", "--filter-by-status", "SUCCESSFUL") == []


def test_a_restartable_code_uses_up_restarts(demo):
    demo.submit("flaky", "exit 7", "--max-restarts=1", "--restart-on-exit-codes=5-9")
    run = demo.json("workload", "wait", "flaky", expect=125)
    assert (run["reason"], run["restarts"], run["restarts_counted"]) == ("RestartsExhausted", 1, 1)


def test_queued_running_and_preempted_are_told_apart_and_sigterm_reaches_the_trainer(demo):
    trainer = 'trap "sleep 1; echo saved; exit 0" TERM; echo ready; while :; do sleep 0.1; done'
    demo.submit("low", f"cd /tmp && bash -c '{trainer}' && echo next", hardware=TWO_SLICES)
    follower = demo.start("workload", "logs", "low", "--follow")
    demo.await_workload("low", status="Running")
    demo.submit("equal", "true")
    demo.await_workload("equal", status="Queued", reason="WaitingForQuota")
    assert "add --follow" in demo.error("workload", "logs", "equal")
    assert (
        demo.json("workload", "wait", "equal", "--timeout", "1", expect=124)["status"] == "Queued"
    )
    assert [r["name"] for r in demo.json("workload", "list", "--filter-by-status=QUEUED")] == [
        "equal"
    ]

    demo.submit("high", "sleep 600", "--priority", "high", hardware=TWO_SLICES)
    demo.await_workload("high", status="Running")
    low = demo.workload("low")
    assert (low["status"], low["reason"], low["preemptions"]) == ("Queued", "Preempted", 1)

    follower.send_signal(signal.SIGINT)
    log, notes = follower.communicate()
    assert follower.returncode == 130
    assert re.findall(r"^(ready|saved|next|EXIT_CODE=.*)$", log, re.M) == [
        "ready",
        "saved",
        "EXIT_CODE=143",
    ]
    assert "low: Queued (Preempted)" in notes


def test_the_pod_ends_with_the_command_whatever_it_leaves_behind(demo):
    demo.submit("brief", "sleep 600 & seq 20000")
    followed = demo("workload", "logs", "brief", "--follow").stdout.splitlines()
    assert followed[1:-2] == [str(n) for n in range(1, 20001)]
    assert demo.workload("brief")["status"] == "Succeeded"

    with demo.start("workload", "logs", "brief", "--follow") as cut_short:
        cut_short.stdout.close()
        assert "error" not in cut_short.stderr.read()
    assert cut_short.returncode == 0


def test_a_name_is_reused_only_with_consent(demo):
    first = demo.submit("same", "sleep 600")
    again = ["workload", "create", "--workload=same", "--tpu-type=v5p-16", "--docker-image=x"]
    again += ["--command", "echo second"]
    assert "--force" in demo.error(*again)
    demo(*again, stdin="n\n", expect=1)
    assert "larger than the cluster" in demo.error(*again, "--force", "--num-slices=3")
    refusal = demo(*again, "--force", "--pod-patch={spec: {hostIpc: true}}", expect=1).stderr
    assert re.search("unknown field .*hostIpc.*\n next: check any patch", refusal)
    # JobSet's webhook lets a container without an image through; only its Job is refused.
    misnamed = "--pod-patch={spec: {containers: [{name: misnamed}]}}"
    assert "image: Required" in demo(*again, "--force", misnamed, expect=1).stderr
    assert demo.workload("same")["id"] == first["id"]

    assert demo.json(*again, stdin="y\n")["id"] != first["id"]
    assert "second" in demo("workload", "logs", "same", "--follow").stdout


def test_round_trips_with_finding_the_cluster(demo):
    demo.submit("counted", "true", hardware=("--device-type", "cpu"))
    demo("workload", "wait", "counted")
    new = ("workload", "create", "--workload=new", "--docker-image=x", "--command=true")
    with Counter(demo) as count:
        for hardware in ((), ("--tpu-type=v5p-16",)):
            tally = count(*new, *hardware, "--dry-run")
            assert tally.trips == 2, tally
        tally = count("ops", "stop", "counted", "--dry-run")
        assert tally.trips == 3, tally
        # GKE is not asked for the node pools.
        assert max(call.size for call in tally.waves[0]) < 4000, tally
        xpk = copy.copy(count.client)
        xpk.program = [BIN / "xpk"]
        tally = count.count(xpk, "workload", "list")
        assert tally.trips == 2, tally
        assert demo.context in Path(xpk.env["KUBECONFIG"]).read_text()


def test_deleting_by_name_never_asks_and_by_filter_always_does(demo):
    for name in ("mine-1", "mine-2", "yours"):
        demo.submit(name, "sleep 600")
    demo("workload", "delete", "--filter-by-job", "mine", stdin="no\n")
    assert len(demo.json("workload", "delete", "--dry-run")["steps"]) == 3
    demo("workload", "delete", "--workload", "mine-1")
    demo("workload", "delete", "--filter-by-job", "mine", stdin="y\n")
    assert [run["name"] for run in demo.json("workload", "list")] == ["yours"]
    assert 'the nearest names are "yours"' in demo.error("workload", "delete", "your")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--num-slices", "3"], "it needs 3 slices of v5p-16, and the cluster has 2"),
        (["--namespace", "nowhere"], "cannot use namespace nowhere"),
    ],
)
def test_a_workload_that_cannot_run_changes_nothing(demo, tmp_path, flags, words):
    (tmp_path / "new.py").write_text(words)
    before = demo.json("sandbox", "status")
    submit = ["workload", "create", "--workload=w", "--tpu-type=v5p-16", "--command=true"]
    assert words in demo.error(*submit, "--script-dir", tmp_path, *flags)
    assert demo.json("sandbox", "status") == before
    assert demo.get("jobsets", "--all-namespaces")["items"] == []


def test_a_user_without_rights_is_told_who_they_are_and_what_to_ask_for(demo, tmp_path):
    config = json.loads(demo.kubectl("config", "view", "--minify", "--raw", "-o", "json"))
    config["users"][0]["user"] = {"token": demo.kubectl("create", "token", "default").strip()}
    (tmp_path / "kubeconfig").write_text(json.dumps(config))
    words = ["workload", "create", "--workload=w", "--tpu-type=v5p-16", "--command=true"]
    words += ["--docker-image=x", "--context", demo.context]
    message = demo.error(*words, env={"KUBECONFIG": str(tmp_path / "kubeconfig")})
    assert "system:serviceaccount:default:default" in message
    assert "ask an admin to add you to one" in message
    assert "roles/container.developer" not in message


def test_secrets_volumes_requests_and_an_account_in_a_namespace_of_its_own(demo):
    here = ("--namespace", "vision")
    demo.kubectl("create", "namespace", "vision")
    demo.kubectl("create", "secret", "generic", "hub", "--from-literal=token=t0p", *here)
    demo.kubectl("create", "configmap", "settings", "--from-literal=rate=0.1", *here)
    demo.kubectl("create", "serviceaccount", "trainer", *here)
    flags = "--secret-env=TOKEN=hub:token --secret-files=hub:/keys --mount=configmap/settings:/conf"
    flags += " --service-account=trainer --cpu=10 --memory=100Gi --unprivileged --label=team=vision"
    command = 'echo "$TOKEN $(cat /keys/token) $(cat /conf/rate)"'
    demo.submit("own", command, *flags.split(), *here)
    demo("workload", "wait", "own", *here, "--context", demo.context)
    assert log_of(demo, "own", *here)[1] == "t0p t0p 0.1"
    pod, _ = demo.get("pods", "-l", "team=vision", *here)["items"]
    assert pod["spec"]["serviceAccountName"] == "trainer"
    assert pod["spec"]["containers"][0]["resources"]["requests"]["memory"] == "100Gi"
    as_xpk_sa = "--as=system:serviceaccount:vision:xpk-sa"
    assert demo.kubectl("auth", "can-i", "list", "pods", as_xpk_sa, *here) == "yes\n"

    assert demo.json("workload", "list") == []
    words = ["workload", "create", "--workload=w", "--tpu-type=v5p-16", "--docker-image=x"]
    assert len(demo.json(*words, "--command=true", "--dry-run", *here)["steps"]) == 2
    demo("workload", "delete", "own", *here)
    assert demo.json("workload", "list", *here) == []


def test_a_time_limit_ends_one_workload_and_the_stack_trace_sidecar_ends_with_another(demo):
    demo.submit("slow", "sleep 600", "--max-run-seconds=2")
    demo.submit("traced", "echo stuck > /tmp/debugging/trace", "--deploy-stacktrace-sidecar")
    assert demo.json("workload", "wait", "slow", expect=125)["reason"] == "TimedOut"
    demo("workload", "wait", "traced")
    assert log_of(demo, "traced", "--container=stacktrace-explorer") == ["stuck"]
    assert "it has jax-tpu" in demo.error("workload", "logs", "traced", "--container=x", expect=2)


def test_pathways_is_listed_followed_awaited_and_deleted(demo):
    words = ["workload", "create-pathways", "--tpu-type=v5p-16"]
    assert "no pool cpu-np" in demo.error(*words, "--workload=w", "--headless")

    # A whole head is larger than a node of the default pool.
    words += ["--pathways-head-pool=default-pool", "--pathways-head-patch"]
    servers = [{"name": name, "resources": None} for name in ("pathways-proxy", "pathways-rm")]
    demo(*words, json.dumps({"spec": {"containers": servers}}), "--workload=open", "--headless")
    words += [json.dumps({"spec": {"initContainers": servers}}), "--cpu=1", "--memory=1Gi"]
    demo(*words, "--workload=bad", "--docker-image=x", "--command=echo $JAX_BACKEND_TARGET; exit 3")

    assert "the head exited with 3" in demo("workload", "wait", "bad", expect=125).stderr
    assert log_of(demo, "bad")[1] == "grpc://bad-pathways-head-0-0.bad:29000"
    run = demo.await_workload("open", status="Running")
    assert (run["kind"], run["slices"], run["hosts"]) == ("pathways", 1, 2)
    for flags, pod in (((), "open-pathways-head-0-0-"), (("--worker=1",), "open-worker-0-1-")):
        demo.await_log("open", pod, "-o", "json", *flags)
    demo("workload", "delete", "open")
    eventually(lambda: not demo.pods("open"))


GUIDE = {
    "two": ("v4-2x2x4", "--cpu=10 --memory=407Gi", 4, [4]),
    "three": ("ct5lp-hightpu-8t", "", 1, [8]),
    "four": ("tpu7x-2x2x2", "--use-parallel-containers --unprivileged", 2, [2, 2]),
}


def test_the_guides_examples_and_a_gpu_workload_are_scheduled(demo):
    for name, (device, *_) in GUIDE.items():
        aligned = ["--topology-manager=best-effort"] if name == "four" else []
        demo("cluster", "create", f"--group={name}", f"--tpu-type={device}", "--spot", *aligned)
    gpus = ("--device-type=l4-2", "--num-nodes=2")
    demo("cluster", "create", "--group=gpus", *gpus, "--spot")
    try:
        for name, (device, flags, *_) in GUIDE.items():
            command = "echo shape $TPU_TOPOLOGY; sleep 600"
            demo.submit(name, command, *flags.split(), hardware=("--tpu-type", device))
        demo.submit("gpu", "echo $NODE_RANK/$NNODES $JAX_COORDINATOR_ADDRESS", hardware=gpus)
        for name, (*_, hosts, chips) in GUIDE.items():
            demo.await_workload(name, status="Running")
            pods = [pod["spec"] for pod in demo.pods(name)]
            assert len({pod["nodeName"] for pod in pods}) == hosts
            requests = [each["resources"]["requests"] for each in pods[0]["containers"]]
            assert [int(each["google.com/tpu"]) for each in requests] == chips
        demo.await_log("four", "shape 2x2x2", "--container=jax-tpu-2")
        assert demo.json("workload", "wait", "gpu")["hosts"] == 2
        assert log_of(demo, "gpu", "--worker=1")[1] == "1/2 gpu-slice-job-0-0.gpu"
    finally:
        demo.clear()
        demo("cluster", "release", "--force", *(f"--group={name}" for name in (*GUIDE, "gpus")))


def test_the_api_server_and_its_webhooks_accept_every_combination(demo):
    objects = []
    for steps in our_plans():
        objects.append(job_set_in(steps))
        # A JobSet's own check leaves its Jobs and their pods for later.
        for job in objects[-1]["spec"]["replicatedJobs"]:
            spec = {"completionMode": "Indexed", **job["template"]["spec"]}
            objects.append(
                {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j"}, "spec": spec}
            )
        objects += [s["object"] for s in steps if s["id"].startswith("resourceclaimtemplate/")]
    words = ("create", "--dry-run=server", "--validate=strict", "-o", "name", "-f", "-")
    accepted = demo.kubectl(*words, stdin="\n".join(map(json.dumps, objects))).splitlines()
    assert len(accepted) == len(objects)
    assert accepted.count("jobset.jobset.x-k8s.io/w") == len(CASES) >= 150
    assert "resourceclaimtemplate.resource.k8s.io/w-nics" in accepted


def test_the_oldest_job_set_knows_every_field():
    """xpk installs this release, which the sandbox does not run."""
    folder = go_module("sigs.k8s.io/jobset@v0.10.1") / "config" / "components" / "crd" / "bases"
    text = (folder / "jobset.x-k8s.io_jobsets.yaml").read_text()
    (version,) = yaml.load(text, yaml.CSafeLoader)["spec"]["versions"]

    def unknown(value, schema, path=""):
        if isinstance(value, list):
            for item in value:
                yield from unknown(item, schema["items"], path)
        elif "properties" in schema:
            for key, child in value.items():
                if key in schema["properties"]:
                    yield from unknown(child, schema["properties"][key], f"{path}.{key}")
                else:
                    yield f"{path}.{key}"
        elif value not in schema.get("enum", [value]):
            yield f"{path}={value}"

    schema = version["schema"]["openAPIV3Schema"]
    assert list(unknown({"spec": {"typo": 1}}, schema)) == [".spec.typo"]
    assert {path for steps in our_plans() for path in unknown(job_set_in(steps), schema)} == set()


def test_real_xpk_finds_what_it_needs_in_our_cluster(demo, tmp_path):
    xpk, another = (live_xpk(demo, tmp_path / name) for name in "ab")
    for name in ("ours", "doomed"):
        demo.submit(name, "sleep 600")
    # Each of xpk's changes takes ten seconds, so they run together.
    with ThreadPoolExecutor() as pool:
        deletion = pool.submit(another, "workload", "delete", "--workload=doomed")
        words = ("--workload=theirs", "--tpu-type=v5p-16", "--docker-image=x")
        # JobSet makes no more pods for a slice whose first worker has ended.
        xpk("workload", "create", *words, "--command=until [ -e /tmp/end ]; do sleep 0.2; done")
        deletion.result()
    demo.await_workload("theirs", status="Running")
    # A container that ends takes a command that is still running in it along.
    end = "(sleep 0.5; touch /tmp/end) >/dev/null 2>&1 &"
    for pod in demo.pods("theirs"):
        demo.kubectl("exec", pod["metadata"]["name"], "--", "sh", "-c", end)
    assert re.search(r"^ours ", xpk("workload", "list"), re.M)
    assert demo.json("workload", "wait", "theirs")["submitter"] is None
    eventually(lambda: "EXIT_CODE=0" in log_of(demo, "theirs"))
    assert [run["name"] for run in demo.json("workload", "list")] == ["ours", "theirs"]
