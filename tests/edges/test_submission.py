"""What a workload's flags make, and submission to clusters that the test scripts."""

import base64
import random
import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import ANY
from urllib.parse import unquote

import pytest
import yaml

from harness.scripted import NOT_FOUND, Cluster
from harness.server import Identity
from harness.workloads import ScriptedCluster, job_set_in, random_text

CREATE = ("workload", "create", "--workload=w", "--docker-image=x", "--command=true")
PATHWAYS = ("workload", "create-pathways", *CREATE[2:], "--tpu-type=v6e-16")
TPU = (*CREATE, "--tpu-type=v6e-16")
OFFLINE = ("--project=p", "--zone=us-central1-a", "--cluster=c", "--dry-run", "--offline")


def pods_in(steps):
    jobs = job_set_in(steps)["spec"]["replicatedJobs"]
    return [job["template"]["spec"]["template"] for job in jobs]


def by_name(entries):
    return {entry["name"]: entry for entry in entries}


def as_the_kubelet_expands(text, defined):
    def replace(match):
        return "$" if match[0] == "$$" else defined.get(match[1], match[0])

    return re.sub(r"\$\$|\$\(([^)]*)\)", replace, text)


@pytest.mark.parametrize(
    "words", [TPU, PATHWAYS, (*CREATE, "--device-type=b200-8"), (*CREATE, "--device-type=l4-1")]
)
def test_any_text_reaches_bash_unchanged(slipway, tmp_path, words):
    source = random.Random(5)
    # The wrapper waits for a slice's other workers with python3, and here there are none.
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "python3").symlink_to("/bin/true")
    for _ in range(8):
        script = random_text(source)
        values = {f"V{n}": random_text(source) for n in range(20)}
        command = f"cat >{tmp_path}/script <<'THE END'\n{script}\nTHE END\nenv -0 >{tmp_path}/env"
        flags = [f"--command={command}", *(f"--env={n}={v}" for n, v in values.items())]
        manifest = tmp_path / "manifest.yaml"
        slipway(*words, *flags, *OFFLINE, "--output-manifest-file", manifest)

        job = yaml.safe_load(manifest.read_bytes())["spec"]["replicatedJobs"][0]
        (container,) = job["template"]["spec"]["template"]["spec"]["containers"]
        env = {"PATH": f"{tmp_path}/bin:/usr/bin:/bin"}
        for entry in container["env"]:
            env[entry["name"]] = as_the_kubelet_expands(entry.get("value", ""), env)
        arguments = [as_the_kubelet_expands(word, env) for word in container["command"]]
        subprocess.run(arguments, env=env, check=True, capture_output=True)

        assert (tmp_path / "script").read_bytes().decode() == script + "\n"
        entries = (tmp_path / "env").read_bytes().decode().split("\0")[:-1]
        arrived = dict(entry.split("=", 1) for entry in entries)
        assert values.items() <= arrived.items()
        assert arrived.get("COMMAND", command) == command


def test_a_job_and_a_service_of_the_name_are_sought_at_once(slipway):
    both = threading.Barrier(2, timeout=20)

    def meet(request, reply):
        if request.path.endswith(("/jobsets/w", "/deployments")):
            both.wait()
        return reply

    with Cluster(meet) as cluster:
        slipway(*TPU, "--context=scripted", **cluster.context(slipway.folder))
    assert (both.broken, cluster.named("JobSet")) == (False, ["w"])


def test_a_twin_that_takes_the_name_before_the_check_is_the_keys_run(slipway):
    # A patch is what calls for the check.
    words = (*TPU, "--context=scripted", "--idempotency-key=k", "--pod-patch=spec: {hostname: h}")
    with Cluster() as first:
        slipway(*words, **first.context(slipway.folder))
    twin = [each for each in first.objects if each["kind"] == "JobSet"]

    def lose(request, reply):
        if request.method != "POST" or not request.path.endswith("/jobsets"):
            return reply
        cluster.objects.extend(each for each in twin if each not in cluster.objects)
        return 409, {"kind": "Status", "reason": "AlreadyExists", "message": "taken"}

    with Cluster(lose) as cluster:
        assert slipway.json(*words, **cluster.context(slipway.folder))["existing"]
    assert cluster.named("JobSet") == ["w"]


def test_what_people_patch_xpk_for(slipway, tmp_path):
    patch = {
        "metadata": {"annotations": {"a": "b"}},
        "spec": {
            "dnsPolicy": None,
            "containers": [{"name": "jax-tpu", "env": [{"name": "A", "value": "patched"}]}],
        },
    }
    (tmp_path / "patch.yaml").write_text(yaml.safe_dump(patch))
    steps = slipway.offline_steps(
        *TPU,
        *("--env=A=1", "--env=B=$(HF)", "--secret-env=HF=hub:token", "--service-account=me"),
        *("--mount=gs://b/sub:/data:rw", "--mount=/var/log:/logs", "--mount=claim:/c"),
        *("--label=team=vision", "--node-selector=disk=ssd", "--toleration=mine=yes"),
        *("--queue=q", "--max-run-seconds=90", "--compute-class=cc", "--placement-policy=near"),
        f"--pod-patch=@{tmp_path}/patch.yaml",
    )
    assert job_set_in(steps)["metadata"]["labels"] == {
        "team": "vision",
        "kueue.x-k8s.io/queue-name": "q",
        "kueue.x-k8s.io/max-exec-time-seconds": "90",
        "xpk.google.com/workload": "w",
    }
    (pod,) = pods_in(steps)
    assert pod["metadata"]["annotations"] == {"a": "b", "gke-gcsfuse/volumes": "true"}
    spec = pod["spec"]
    assert "dnsPolicy" not in spec
    assert spec["serviceAccountName"] == "me"
    assert {"ssd", "cc", "near"} < set(spec["nodeSelector"].values())
    assert {"key": "mine", "operator": "Equal", "value": "yes"} in spec["tolerations"]
    (container,) = spec["containers"]
    assert container["env"] == [
        {"name": "HF", "valueFrom": {"secretKeyRef": {"name": "hub", "key": "token"}}},
        {"name": "A", "value": "patched"},
        {"name": "B", "value": "$(HF)"},
        *(
            {"name": f"SLIPWAY_{name}", "valueFrom": ANY}
            for name in ("RESTARTS", "JOB", "RUN_ID", "POD", "NODE")
        ),
    ]
    volumes = by_name(spec["volumes"])
    mounted = {
        mount["mountPath"]: (volumes[mount["name"]], mount.get("readOnly", False))
        for mount in container["volumeMounts"]
        if not mount["name"].startswith("slipway-")
    }
    assert [read_only for _, read_only in mounted.values()] == [False, False, True, True]
    assert mounted["/data"][0]["csi"]["volumeAttributes"] == {
        "bucketName": "b",
        "mountOptions": "implicit-dirs,only-dir=sub",
        "hostNetworkPodKSA": "true",
    }
    assert mounted["/logs"][0]["hostPath"] == {"path": "/var/log"}
    assert mounted["/c"][0]["persistentVolumeClaim"]["claimName"] == "claim"


@pytest.mark.parametrize(
    "words", [PATHWAYS, (*CREATE, "--device-type=l4-1"), (*CREATE, "--device-type=h100-80gb-8")]
)
def test_each_pod_has_the_volume_and_annotation_of_each_mount(slipway, words):
    for pod in pods_in(slipway.offline_steps(*words, "--storage=data", "--mount=gs://b:/b")):
        mounts = by_name(pod["spec"]["containers"][0]["volumeMounts"])
        assert {"data-pv", "mount-1"} <= mounts.keys() <= by_name(pod["spec"]["volumes"]).keys()
        assert pod["metadata"]["annotations"]["gke-gcsfuse/volumes"] == "true"
        assert pod["spec"]["serviceAccountName"] == "xpk-sa"


def test_what_crashes_xpk_or_breaks_its_yaml(slipway):
    assert slipway.offline_steps(*TPU, "--use-pathways") == slipway.offline_steps(*PATHWAYS)
    both = ("--ramdisk-directory=r", "--deploy-stacktrace-sidecar", "--debug-dump-gcs=gs://b")
    (pod,) = pods_in(slipway.offline_steps(*TPU, *both, "--env=XLA_FLAGS=--a"))
    ours = {"slipway-supervisor", "slipway-state-1", "slipway-rerun"}
    assert by_name(pod["spec"]["volumes"]).keys() - ours == {"dshm-2", "cache", "tpu-stack-trace"}
    assert pod["spec"]["containers"][0]["env"][0]["value"] == "--a --xla_dump_to=/tmp/xla_dump/"


def test_a_shared_reservation_is_selected_by_its_parts(slipway):
    path = "projects/other/reservations/r/reservationBlocks/b"
    (pod,) = pods_in(slipway.offline_steps(*TPU, "--reservation", path))
    prefix = "cloud.google.com/reservation-"
    wanted = {prefix + "project": "other", prefix + "name": "r", prefix + "blocks": "b"}
    assert wanted.items() <= pod["spec"]["nodeSelector"].items()
    several = (*TPU, f"--reservation={path},second")
    assert pods_in(slipway.offline_steps(*several)) == [pod]
    assert "only one reservation" in slipway(*several, *OFFLINE).stderr


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ("/opt", "/opt:/usr/local/nvidia/lib64"),
        ("$(LD_LIBRARY_PATH):/opt", "/usr/local/nvidia/lib64:/opt"),
    ],
)
def test_the_gpu_driver_stays_on_the_library_path(slipway, given, wanted):
    flags = ("--device-type=h200-141gb-8", f"--env=LD_LIBRARY_PATH={given}")
    (pod,) = pods_in(slipway.offline_steps(*CREATE, *flags))
    assert by_name(pod["spec"]["containers"][0]["env"])["LD_LIBRARY_PATH"]["value"] == wanted


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((*TPU, "--mount=gs://b"), "SOURCE:/FOLDER"),
        ((*TPU, "--mount=gs://b/a,uid=0:/b"), "comma"),
        ((*TPU, "--mount=c:/b:rx"), ":ro or :rw"),
        ((*TPU, "--mount=c:/dev/shm/"), "two volumes at /dev/shm"),
        ((*TPU, "--secret-env=A=hf_Token"), "NAME=SECRET:KEY"),
        ((*TPU, "--secret-env=A=s", "--env=A=1"), "set twice"),
        ((*TPU, "--label=a b=c"), "63 letters"),
        ((*TPU, "--label=kueue.x-k8s.io/queue-name=q"), "--queue chooses"),
        ((*TPU, "--node-selector=cloud.google.com/gke-tpu-topology=8x8"), "the value 4x4"),
        ((*TPU, "--memory=400"), "with a unit"),
        ((*TPU, "--cpu=many"), "number of CPUs"),
        ((*TPU, "--spot", "--flex"), "exclude each other"),
        ((*TPU, "--pod-patch={hostIPC: true}"), "`metadata`, `spec` or both"),
        ((*TPU, "--debug-dump-gcs=/tmp"), "gs://BUCKET"),
        ((*PATHWAYS, "--workload", "w" * 23), "the limit is 22"),
        ((*PATHWAYS, "--tpu-type=v3-8"), "v4 or later"),
        ((*PATHWAYS, "--elastic-slices=2"), "only 1 slice"),
    ],
)
def test_bad_flags(slipway, words, message):
    assert message in slipway.error(*words, *OFFLINE, expect=2)


def test_a_flag_that_does_not_apply_is_named(slipway):
    flags = "--num-slices=2 --docker-name=n --deploy-stacktrace-sidecar --use-parallel-containers"
    flags += " --mtc-enabled --experiment-name=e --colocated-python-sidecar-image=i"
    notes = slipway(*CREATE, "--device-type=l4-1", *flags.split(), *OFFLINE).stderr
    assert set(re.findall(r"(--\S+) has no effect", notes)) == set(re.findall(r"--[\w-]+", flags))


def thing(kind, name, **rest):
    return {"kind": kind, "metadata": {"name": name}, **rest}


def queue(resource, name="cluster-queue", **flavor):
    flavors = [{"name": "f", "resources": [{"name": resource, "nominalQuota": "64"}]}]
    return [
        thing("ClusterQueue", name, spec={"resourceGroups": [{"flavors": flavors}]}),
        thing("ResourceFlavor", "f", spec=flavor),
    ]


def local_queue(name, cluster_queue="cluster-queue"):
    return thing("LocalQueue", name, spec={"clusterQueue": cluster_queue})


def writes(server):
    real = [r for r in server.requests if r.method != "GET" and "dryRun" not in r.query]
    return {r.json["kind"]: r.json for r in real if r.json["kind"] != "SelfSubjectReview"}


def submit(slipway, server, *words, how=None):
    return (how or slipway)(*words, "--context=scripted", **server.context(slipway.folder))


def test_a_cluster_that_neither_tool_made(slipway):
    node = thing("Node", "n")
    node["metadata"]["labels"] = {
        "cloud.google.com/gke-tpu-accelerator": "tpu7x",
        "cloud.google.com/gke-tpu-topology": "2x2x2",
        "cloud.google.com/placement-policy-name": "theirs",
        "node.kubernetes.io/instance-type": "tpu7x-standard-4t",
    }
    objects = [node, *queue("google.com/tpu", "all"), local_queue("team", "all")]
    words = (*CREATE, "--tpu-type=tpu7x-16")
    with ScriptedCluster(objects) as server:
        assert (
            "no tpu7x-32 nodes now" in submit(slipway, server, *words, "--tpu-type=tpu7x-32").stderr
        )
        assert "warning" not in submit(slipway, server, *words).stderr
        job_set = writes(server)["JobSet"]
        assert job_set["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] == "team"
        pod = job_set["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["spec"]
        assert pod["nodeSelector"]["cloud.google.com/placement-policy-name"] == "theirs"
        assert "priorityClassName" not in pod

        server.requests.clear()
        for flags, message in [
            ("--priority=high", "no such PriorityClass"),
            ("--num-slices=9", "whole quota is 64"),
            ("--cpu=4", "no quota of cpu"),
            ("--queue=other", 'it has "team"'),
            ("--secret-env=A=gone", "has no secret/gone"),
            ("--mount=gone:/a", "has no persistentvolumeclaim/gone"),
            ("--service-account=gone", "has no serviceaccount/gone"),
        ]:
            assert message in submit(slipway, server, *words, flags, how=slipway.error)
        objects.append(local_queue("second"))
        assert 'it has "team", "second"' in submit(slipway, server, *words, how=slipway.error)
        objects[:] = [node]
        assert "cluster adapt" in submit(slipway, server, *words, how=slipway.error)
        assert not writes(server)


def test_a_namespace_is_set_up_as_far_as_the_user_may(slipway):
    with ScriptedCluster(queue("google.com/tpu"), forbidden=[("POST", "roles")]) as server:
        assert (
            "may not create role/pod-reader"
            in submit(slipway, server, *TPU, "--namespace=a").stderr
        )
        made = writes(server)
        assert made.keys() == {"LocalQueue", "ServiceAccount", "ConfigMap", "JobSet"}
        assert {each["metadata"]["namespace"] for each in made.values()} == {"a"}
    with ScriptedCluster(queue("google.com/tpu"), forbidden=[("POST", "localqueues")]) as server:
        assert "ask an administrator" in submit(slipway, server, *TPU, how=slipway.error)
        assert not writes(server)
    with ScriptedCluster(queue("google.com/tpu"), forbidden=[("POST", "jobs")]) as server:
        submit(slipway, server, *TPU)
        assert any(request.path.endswith("/jobs") for request in server.requests)
        assert "JobSet" in writes(server)


def test_two_submissions_at_once_each_reach_their_own_cluster(slipway):
    objects = [*queue("google.com/tpu"), local_queue("multislice-queue")]
    with ScriptedCluster(objects) as one, ScriptedCluster(objects) as other:
        servers = {"one": one, "other": other}
        config = {
            "current-context": "one",
            "clusters": [{"name": n, "cluster": {"server": s.url}} for n, s in servers.items()],
            "users": [{"name": "u", "user": {"token": "plain"}}],
            "contexts": [{"name": n, "context": {"cluster": n, "user": "u"}} for n in servers],
        }
        file = Path(slipway.env["KUBECONFIG"])
        file.write_text(yaml.safe_dump(config))
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda n: slipway(*TPU, f"--workload={n}", f"--context={n}"), servers))
        assert [writes(s)["JobSet"]["metadata"]["name"] for s in servers.values()] == [*servers]
        assert yaml.safe_load(file.read_text()) == config


def test_gb200_gets_a_compute_domain_or_a_warning(slipway):
    objects = [*queue("nvidia.com/gpu", topologyName="t"), local_queue("multislice-queue")]
    words = (*CREATE, "--device-type=gb200-4", "--num-nodes=3")
    with ScriptedCluster(objects) as server:
        submit(slipway, server, *words)
        made = writes(server)
    pod = made["JobSet"]["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["spec"]
    domain, nics = made["ComputeDomain"], made["ResourceClaimTemplate"]
    assert domain["spec"]["numNodes"] == 3
    assert [claim["resourceClaimTemplateName"] for claim in pod["resourceClaims"]] == [
        nics["metadata"]["name"],
        domain["spec"]["channel"]["resourceClaimTemplate"]["name"],
    ]
    assert [each["metadata"]["ownerReferences"][0]["uid"] for each in (domain, nics)] == ["new"] * 2

    with ScriptedCluster(objects, unserved=["computedomains"]) as server:
        assert "lacks NVIDIA's DRA driver" in submit(slipway, server, *words).stderr
        assert "ComputeDomain" not in writes(server)
        assert "NCCL_MNNVL_ENABLE" in str(writes(server)["JobSet"])


def test_gpus_find_their_networks_under_any_names_and_without_topology(slipway):
    modes = {"default": "", "c-sub-1": "NetDevice"} | {f"c-rdma-sub-{n}": "RDMA" for n in range(8)}
    sets = [
        thing("GKENetworkParamSet", n, spec={"deviceMode": m}) for n, m in sorted(modes.items())
    ]
    with ScriptedCluster([*queue("nvidia.com/gpu"), *sets]) as server:
        words = (*CREATE, "--num-nodes=2", "--dry-run")
        plan = submit(slipway, server, *words, "--device-type=b200-8", how=slipway.json)
        notes = submit(slipway, server, *words, "--device-type=h100-80gb-8").stderr
    annotations = pods_in(plan["steps"])[0]["metadata"]["annotations"]
    interfaces = yaml.safe_load(annotations.pop("networking.gke.io/interfaces"))
    assert [entry["network"] for entry in interfaces] == list(modes)
    assert annotations == {"networking.gke.io/default-interface": "eth0"}
    assert "without GPUDirect" in notes


def test_gkes_own_pools_are_checked_and_the_result_is_linked(slipway, serve, tmp_path):
    identity = Identity(tmp_path, "cluster")
    pool = {"name": "any", "config": {"machineType": "ct6e-standard-4t"}, "initialNodeCount": 4}
    pool["placementPolicy"] = {"tpuTopology": "4x4"}
    with ScriptedCluster(queue("google.com/tpu"), identity=identity) as server:
        cluster = {"name": "c", "location": "us-central1-a", "nodePools": [pool]}
        authority = base64.b64encode(identity.certificate.encode()).decode()
        cluster |= {"endpoint": server.host, "masterAuth": {"clusterCaCertificate": authority}}
        google = serve(lambda it: NOT_FOUND if "/locations/us-central1/" in it.path else cluster)
        for service in ("CONTAINER", "STORAGE", "CLOUDRESOURCEMANAGER"):
            slipway.env[f"CLOUDSDK_API_ENDPOINT_OVERRIDES_{service}"] = google.url
        slipway.env["CLOUDSDK_AUTH_ACCESS_TOKEN"] = "a-token"
        words = (*TPU, *OFFLINE[:3])

        notes = unquote(slipway(*words).stderr)
        assert "kubernetes/service/us-central1-a/c/default/w/details?project=p" in notes
        assert 'resource.labels.pod_name:"w-slice-job-0-0-"' in notes
        reads = [request.target for request in server.requests if request.method == "GET"]
        assert len(reads) == len(set(reads))
        assert len(google.requests) <= 2

        assert "the cluster has 1" in slipway.error(*words, "--num-slices=2")
        assert "pools of tpu-v6e-slice 4x4" in slipway.error(*words, "--tpu-type=v6e-32")
        assert "lacks the Cloud Storage FUSE driver" in slipway.error(*words, "--mount=gs://b:/b")
        assert "--enable-mtc" in slipway.error(*words, "--ramdisk-directory=r", "--mtc-enabled")
        assert "has no Tensorboard" in slipway.error(*words, "--use-vertex-tensorboard")
