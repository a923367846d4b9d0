"""How the supervisor reaches a cluster, and the flags that say how it is to act."""

import base64
import json
import struct
import subprocess

import pytest
import yaml

from harness.cli import BIN
from harness.peers import qemu_for_arm64
from harness.scripted import Cluster, is_a_change
from harness.workloads import job_set_in

CREATE = ("workload", "create", "--workload=w", "--docker-image=x", "--command=true")
TPU = (*CREATE, "--tpu-type=v6e-16")
PATHWAYS = ("workload", "create-pathways", *TPU[2:])
JOB = ("job", "submit", "--name=w", "--compute-type=v6e-16", "--image=x", "--command=true")
RUN = ("run", "-f", "job.yaml")
OFFLINE = ("--project=p", "--zone=us-central1-a", "--cluster=c", "--dry-run", "--offline")
PROGRAMS = {"amd64": BIN / "slipway-supervisor", "arm64": BIN / "slipway-supervisor-arm64"}
PREFIX = "slipway-supervisor-"


def write(slipway, name, document):
    (slipway.folder / "user" / name).write_text(yaml.safe_dump(document))


@pytest.fixture(autouse=True)
def job_file(slipway):
    write(slipway, "job.yaml", {"container": {"image": "x", "command": ["true"]}})


def submit(slipway, cluster, *words):
    cluster.requests.clear()
    return slipway(*TPU, *words, "--context=scripted", **cluster.context(slipway.folder))


def supervisors(cluster):
    return [it for it in cluster.objects if it["metadata"]["name"].startswith(PREFIX)]


def flags_in(steps):
    job = job_set_in(steps)["spec"]["replicatedJobs"][0]
    container = job["template"]["spec"]["template"]["spec"]["containers"][0]
    env = {it["name"]: it.get("value") for it in container["env"]}
    return env.get("SLIPWAY_SUPERVISOR_FLAGS", "")


@pytest.mark.parametrize(("architecture", "machine"), [("amd64", 62), ("arm64", 183)])
def test_each_program_is_static(architecture, machine):
    elf = PROGRAMS[architecture].read_bytes()
    assert struct.unpack_from("<H", elf, 18) == (machine,)
    (start,), (size, count) = struct.unpack_from("<Q", elf, 32), struct.unpack_from("<HH", elf, 54)
    segments = {struct.unpack_from("<I", elf, start + n * size)[0] for n in range(count)}
    load, dynamic, interpreter = 1, 2, 3
    assert segments & {load, dynamic, interpreter} == {load}


def test_the_program_for_arm_restarts_a_command_in_place(tmp_path):
    arm = [qemu_for_arm64(), PROGRAMS["arm64"]]
    assert subprocess.run([*arm, "--check"], capture_output=True, check=True).stdout == b""
    flags = "--leader 127.0.0.1 --jobs 1 --pods 1 --containers 1 --job 0 --index 0 --container 0"
    flags += " --max-restarts 1 --own-restarts 1 --state . --termination-log report"
    script = 'echo "attempt $SLIPWAY_RESTARTS"; [ "$SLIPWAY_RESTARTS" = 1 ] || exit 42'
    result = subprocess.run(
        [*arm, *flags.split(), "--", "/bin/sh", "-c", script],
        env={"SLIPWAY_RESTARTS": "0", "SLIPWAY_EXECUTION": "0"},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert result.returncode == 0, result.stderr
    assert "attempt 0\n" in result.stdout
    assert result.stdout.endswith("attempt 1\n")
    report = json.loads((tmp_path / "report").read_text())
    assert (report["restarts"], report["attempts"][0]["failure"]["exit_code"]) == (1, 42)


def test_it_is_stored_before_the_first_job_and_never_downloaded(slipway):
    with Cluster() as cluster:
        submit(slipway, cluster)
        (stored,) = supervisors(cluster)
        name = stored["metadata"]["name"]
        assert stored["immutable"]
        assert (
            base64.b64decode(stored["binaryData"]["supervisor"]) == PROGRAMS["amd64"].read_bytes()
        )
        names = [it["metadata"]["name"] for it in cluster.objects]
        assert names.index(name) < names.index("w")
        (job_set,) = (it for it in cluster.objects if it["kind"] == "JobSet")
        assert job_set["metadata"]["annotations"]["slipway/supervisor"] == name

        submit(slipway, cluster, "--workload=warm")
        (asked,) = (it for it in cluster.requests if PREFIX in it.path)
        assert "as=PartialObjectMetadata;" in asked.headers["Accept"]
        assert max(len(it.body) for it in cluster.requests) < 50_000
        for it in cluster.requests:
            if it.method == "GET" and it.path.endswith("/configmaps"):
                terms = it.query["labelSelector"].split(",")
                assert "!slipway/supervisor" in terms or terms[0].startswith("slipway/record")


def test_hosts_that_are_arm_get_the_program_for_arm(slipway):
    with Cluster() as cluster:
        submit(slipway, cluster, "--node-selector=kubernetes.io/arch=arm64")
        (stored,) = supervisors(cluster)
    assert base64.b64decode(stored["binaryData"]["supervisor"]) == PROGRAMS["arm64"].read_bytes()
    job_set = job_set_in(slipway.offline_steps(*CREATE, "--device-type=gb200-4"))
    assert job_set["metadata"]["annotations"]["slipway/supervisor"] == stored["metadata"]["name"]


@pytest.mark.parametrize(("status", "warns"), [(403, True), (413, True), (409, False)])
def test_a_job_is_submitted_though_the_supervisor_cannot_be_stored(slipway, status, warns):
    def refuse(request, reply):
        is_it = is_a_change(request) and b"binaryData" in request.body
        return (status, {"kind": "Status", "message": "not this"}) if is_it else reply

    with Cluster(refuse) as cluster:
        notes = submit(slipway, cluster).stderr
        assert cluster.named("JobSet") == ["w"]
    assert ("without the supervisor: not this" in notes) == warns


def test_a_new_version_prunes_those_that_no_run_names(slipway):
    def of_old(name):
        about = {"labels": {"slipway/supervisor": "amd64"}, "uid": name}
        about |= {"name": PREFIX + name, "creationTimestamp": "2020-01-01T00:00:00Z"}
        return {"kind": "ConfigMap", "metadata": about}

    naming = {"name": "earlier", "annotations": {"slipway/supervisor": PREFIX + "used"}}
    with Cluster() as cluster:
        cluster.objects += [of_old("used"), of_old("idle"), {"kind": "JobSet", "metadata": naming}]
        submit(slipway, cluster)
    deleted = [it.path.split("/")[-1] for it in cluster.requests if it.method == "DELETE"]
    assert deleted == [PREFIX + "idle"]
    (listed,) = (
        it for it in cluster.requests if it.query.get("labelSelector") in naming["annotations"]
    )
    assert "as=PartialObjectMetadataList;" in listed.headers["Accept"]


def test_a_dry_run_and_a_manifest_hold_no_program(slipway, tmp_path):
    result = slipway(*TPU, *OFFLINE, "-o", "json", "--output-manifest-file", tmp_path / "out")
    assert len(result.stdout) < 50_000
    step = json.loads(result.stdout)["steps"][0]
    assert (step["id"], step["action"]) == ("supervisor", "deliver")
    job_set = yaml.safe_load((tmp_path / "out").read_text())
    assert (
        job_set["metadata"]["annotations"]["slipway/supervisor"]
        == step["object"]["metadata"]["name"]
    )
    assert "lacks the supervisor" in result.stderr


@pytest.mark.parametrize("words", [TPU, PATHWAYS, JOB, RUN])
def test_each_front_end_has_the_flags(slipway, words):
    def plan(*flags, expect=0):
        return slipway(*words, *flags, *OFFLINE, "--output=json", expect=expect).stdout

    steps = json.loads(plan("--hang-timeout=10m", "--no-restart-in-place"))["steps"]
    assert flags_in(steps) == "--no-restart-in-place --hang-timeout 600"
    assert flags_in(json.loads(plan("--keep-alive=1.5h"))["steps"]).endswith("--keep-alive 5400")
    assert "upervis" not in plan("--no-supervisor")
    for flags, message in [
        ("--no-supervisor --hang-timeout=auto", "exclude each other"),
        ("--no-supervisor --no-restart-in-place", "exclude each other"),
        ("--no-supervisor --keep-alive=1m", "exclude each other"),
        ("--keep-alive=-1", "at most a year"),
        ("--keep-alive=2y", "at most a year"),
        ("--hang-timeout=366d", "at most a year"),
        ("--hang-timeout=0", "90s, 30m or auto"),
        ("--hang-timeout=soon", "90s, 30m or auto"),
    ]:
        assert message in plan(*flags.split(), expect=2)


def test_a_timeout_that_nothing_would_keep_is_refused(slipway):
    write(slipway, "service.yaml", {"container": {"image": "x"}, "ports": [80]})
    patch = "--pod-patch={spec: {containers: [{name: jax-tpu, command: [mine]}]}}"
    for words, message in [
        ((*PATHWAYS[:3], "--tpu-type=v6e-16", "--headless"), "runs no command"),
        ((*TPU, patch), "the patch replaces"),
        (("run", "-f", "service.yaml"), "not supported for a service"),
    ]:
        assert message in slipway.error(*words, "--hang-timeout=auto", *OFFLINE, expect=2)
        assert "--keep-alive" in slipway.error(*words, "--keep-alive=1h", *OFFLINE, expect=2)


@pytest.mark.parametrize(("has_gate", "share"), [(True, 2), (False, 0)])
def test_without_a_controller_the_first_pods_get_half_if_they_can_be_told(slipway, has_gate, share):
    settings = json.dumps({"featureGates": {"ExecutionAttemptsTracking": has_gate}})
    config = {"kind": "ConfigMap", "metadata": {"name": "jobset-manager-config"}}
    with Cluster() as cluster:
        cluster.objects.append(config | {"data": {"controller_manager_config.yaml": settings}})
        plan = submit(slipway, cluster, "--max-restarts=5", "--dry-run", "-o", "json").stdout
    steps = json.loads(plan)["steps"]
    assert flags_in(steps) == f"--own-restarts {share}"
    assert job_set_in(steps)["spec"]["failurePolicy"]["maxRestarts"] == 5 - share


def test_a_preset_sets_the_timeout(slipway):
    write(slipway, "night.yaml", {"termination": {"hangTimeout": "auto"}})
    words = (*RUN, "--preset-file=night.yaml", "--presets=night")
    assert flags_in(slipway.offline_steps(*words)) == "--hang-timeout auto"
    assert "hangTimeout has no effect" in slipway(*words, "--no-supervisor", *OFFLINE).stderr

    presets = {"night": json.dumps({"format": 1, "document": {"termination": {"hangTimeout": 90}}})}
    with Cluster() as cluster:
        stored = {"kind": "ConfigMap", "metadata": {"name": "slipway-presets"}, "data": presets}
        cluster.objects.append(stored)
        plan = submit(slipway, cluster, "--preset=night", "--dry-run", "-o", "json").stdout
    assert flags_in(json.loads(plan)["steps"]) == "--hang-timeout 90"

    write(slipway, "night.yaml", {"termination": {"hangTimeout": "soon"}})
    assert "night.yaml:2" in slipway.error(*words, *OFFLINE, expect=2)
