"""`job submit` plans what `workload create` plans for the same wish, under gcluster's names."""

import json
import pty
import re
import shlex
import subprocess

import pytest
import yaml

PLACE = "-p p -l us-central1-a -c c"
SUBMIT = f"job submit {PLACE} -n w -e true"
READY = f"{SUBMIT} -i img --compute-type v6e-16"
DEFAULTS = "--max-restarts=1 --ttl-seconds-after-finished=3600 --restart-on-exit-codes=1-255"
LABEL = "gcluster.google.com/workload"
FIRST = "w-main-job-0-0.w"
ADDED = f"--label={LABEL}=w --env=MASTER_ADDR={FIRST} --env=WORKERS_0_HOSTNAME={FIRST}"


def steps(slipway, line):
    words = [*shlex.split(line), "--dry-run", "--offline", "--output", "json"]
    return json.loads(slipway(*words).stdout)["steps"]


def pod_of(job_set):
    return job_set["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["spec"]


def users_volumes(job_set):
    return [it for it in pod_of(job_set)["volumes"] if it["name"].startswith("mount-")]


def job_of(slipway, line):
    return steps(slipway, line)[-1]["object"]


def variables_of(container):
    return {it["name"]: it.get("value") for it in container.get("env", [])}


def renamed(job_set):
    """One of `workload create`'s, with the names that gcluster gives."""
    text = json.dumps(job_set).replace("slice-job", "main-job")
    return json.loads(re.sub("jax-tpu|gpu-image", "workload-container", text))


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("", ""),
        ("--queue= --priority=HIGH --timeout -1s --pathways=false", "--priority=high"),
        ("--num-slices 2 -q team --restarts 0", "--num-slices=2 --queue=team --max-restarts=0"),
        ("--restart-on-exit-codes 3,4 --restart-on-exit-codes 9", "--restart-on-exit-codes=3,4,9"),
        (
            "--gke-ttl-after-finished 1h30m --grace-period 1.5m",
            "--ttl-seconds-after-finished=5400 -tgps=90",
        ),
        ("--grace-period 7", "-tgps=7"),
        (
            "--image-pull-secret a,b --service-account me",
            "--docker-image-pull-secret=a,b --service-account=me --pod-network",
        ),
        (
            "--mount gs://b:/b,claim:/c:rw --mount /h:/h",
            "--mount=gs://b:/b --mount=claim:/c:rw --mount=/h:/h",
        ),
        (
            "--node-constraint a=1,b=2 --placement-policy near --gke-scheduler mine",
            "--node-selector=a=1 --node-selector=b=2 --placement-policy=near --scheduler=mine",
        ),
        (
            "--mount 'gs://b/x;/b;rw' --mount 'claim;/c' --mount '/h;/h;ro'",
            "--mount=gs://b/x:/b:rw --mount=claim:/c --mount=/h:/h",
        ),
        ("--env A=1,2 --env=B= --env MASTER_ADDR=x", "--env=A=1,2 --env=B= --env=MASTER_ADDR=x"),
        ("--gke-namespace team --skip-prereqs --priority=", "--namespace=team"),
        ("--gke-mtc-enabled --gke-mtc-ramdisk-dir /ram", "--mtc-enabled --ramdisk-directory=/ram"),
        ("--enable-ml-diagnostics", "--label=managed-mldiagnostics-gke=true"),
        ("--compute-type v5p-16", "--device-type=v5p-16"),
        ("--compute-type v6e --topology 2x4", "--device-type=v6e-8"),
        ("--gke-nap-provisioning Spot", "--spot"),
        ("--gke-nap-provisioning reservation --gke-nap-reservation r", "--reservation=r"),
        ("--verbose", "--enable-debug-logs"),
        ("--compute-type v5e-8", "--device-type=v5litepod-8"),
        ("--compute-type tpu-v6e-slice --topology 4x8", "--device-type=v6e-32"),
        ("--compute-type v5p-16 --topology 2x2x4", "--device-type=v5p-2x2x4"),
        (
            "--compute-type tpu7x-standard-4t --topology 2x2x1",
            "--device-type=tpu7x-8 --use-parallel-containers",
        ),
        ("--compute-type tpu7x-8 --gke-disable-parallel-containers", "--device-type=tpu7x-8"),
        (
            "--compute-type g2-standard-24 --num-nodes 3 --verbose",
            "--device-type=l4-2 --num-nodes=3 --env=NCCL_DEBUG=INFO",
        ),
        ("--compute-type n2-standard-32 --num-nodes 4", "--device-type=n2-standard-32-4"),
    ],
)
def test_it_is_a_spelling_of_workload_create(slipway, theirs, ours):
    line = f"--workload=w --command=true --docker-image=img --device-type=v6e-16 {DEFAULTS}"
    plan = slipway.offline_steps("workload", "create", *f"{line} {ADDED} {ours}".split())
    assert job_of(slipway, f"{READY} {theirs}") == renamed(plan[-1]["object"])


def test_pathways(slipway):
    pairs = {
        "gcs-location=gs://b/t": "pathways-gcs-location",
        "proxy-server-image=a": "proxy-server-image",
        "server-image=b": "server-image",
        "worker-image=c": "pathways-worker-image",
        "elastic-slices=1": "elastic-slices",
        "max-slice-restarts=5": "max-slice-restarts",
        "proxy-args=--d": "custom-pathways-proxy-server-args",
        "server-args=--e": "custom-pathways-server-args",
        "worker-args=--f": "custom-pathways-worker-args",
        "head-np=h": "pathways-head-pool",
    }
    theirs = " ".join(f"--pathways-{flag}" for flag in pairs)
    ours = [f"--{name}={flag.split('=')[1]}" for flag, name in pairs.items()]
    line = f"--workload=w --command=true --docker-image=img --device-type=v6e-16 {DEFAULTS}"
    for their_mode, our_mode in [("", []), ("--pathways-headless", ["--headless"])]:
        words = (*line.split(), *ours, *our_mode, f"--label={LABEL}=w")
        wanted = renamed(slipway.offline_steps("workload", "create-pathways", *words)[-1]["object"])
        head = wanted["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]
        del head["metadata"]["labels"][LABEL]
        assert job_of(slipway, f"{READY} --pathways {theirs} {their_mode}") == wanted


def test_each_of_pathways_containers_gets_its_own_variables(slipway):
    flags = " ".join(f"--pathways-{part}-env WHO={part}" for part in ("proxy", "server", "worker"))
    line = f"{READY} --pathways {flags} --env WHO=user --pathways-colocated-python-sidecar-image s"
    jobs = job_of(slipway, line)["spec"]["replicatedJobs"]
    pods = [job["template"]["spec"]["template"]["spec"] for job in jobs]
    named = {it["name"]: it for pod in pods for it in pod["initContainers"] + pod["containers"]}
    assert {name: it["WHO"] for name in named if "WHO" in (it := variables_of(named[name]))} == {
        "pathways-proxy": "proxy",
        "pathways-rm": "server",
        "pathways-worker": "worker",
        "workload-container": "user",
    }
    assert "--sidecar_name=external" in named["pathways-proxy"]["args"]
    for name in ("pathways-worker", "colocated-python-sidecar"):
        assert "/tmp/sidecar" in [it["mountPath"] for it in named[name]["volumeMounts"]]


@pytest.mark.parametrize(
    ("flags", "each"),
    [("", 4), ("max-slice-restarts=9", 9), ("headless", 4000), ("elastic-slices=1", 4000)],
)
def test_how_often_a_pathways_worker_may_restart(slipway, flags, each):
    line = f"{READY} --pathways {flags and '--pathways-' + flags}"
    workers = job_of(slipway, line)["spec"]["replicatedJobs"][1]
    assert workers["template"]["spec"]["backoffLimit"] == 4 * each


def test_options_attributes_and_shares_are_the_pods_own_volumes(slipway):
    bucket = "gs://b/x;/b;attributes=gcsfuseLoggingSeverity=trace,list=a,b;options=uid=7,o:p;rw"
    mounts = f"--mount '{bucket}' --mount 'filestore://10.0.0.2/s;/s' --mount 'filestore://f/s;/f'"
    volumes = users_volumes(job_of(slipway, f"{READY} {mounts}"))
    assert volumes[-3]["csi"]["volumeAttributes"] == {
        "bucketName": "b",
        "mountOptions": "implicit-dirs,uid=7,o:p,only-dir=x",
        "gcsfuseLoggingSeverity": "trace",
        "list": "a,b",
        "hostNetworkPodKSA": "true",
    }
    assert [it["nfs"] for it in volumes[-2:]] == [
        {"server": server, "path": "/s", "readOnly": True} for server in ("10.0.0.2", "<unknown>")
    ]


def test_a_profile_is_one_volume_however_often_it_is_mounted(slipway):
    line = f"{READY} --mount 'gs://b;/a;profile=training' --mount 'gs://b;/b;rw;profile=Training'"
    slipway(*shlex.split(line), "--offline", "-o", "all.yaml")
    volume, claim, job_set = yaml.safe_load_all((slipway.folder / "user" / "all.yaml").read_text())
    assert [step["object"] for step in steps(slipway, line)[:2]] == [volume, claim]
    assert volume["spec"]["storageClassName"] == "gcsfusecsi-training"
    assert claim["spec"]["volumeName"] == volume["metadata"]["name"]
    pod = pod_of(job_set)
    claims = [it["persistentVolumeClaim"] for it in users_volumes(job_set)]
    assert claims == [{"claimName": claim["metadata"]["name"], "readOnly": False}]
    mounts = {it["mountPath"]: "readOnly" in it for it in pod["containers"][0]["volumeMounts"]}
    assert (mounts["/a"], mounts["/b"]) == (True, False)


def test_a_cpu_job_may_ask_for_part_of_a_node(slipway):
    job_set = job_of(slipway, f"{READY} --compute-type n2-standard-32 --cpu 2 --memory 1Gi")
    pod = pod_of(job_set)
    assert pod["containers"][0]["resources"] == {"requests": {"cpu": "2", "memory": "1Gi"}}
    assert "hostNetwork" not in pod
    assert "exclusive-topology" not in json.dumps(job_set)


def test_groups_of_gpu_nodes(slipway):
    job_set = job_of(slipway, f"{READY} --compute-type l4-1 --num-slices 2 --num-nodes 3")
    (job,) = job_set["spec"]["replicatedJobs"]
    assert (job["replicas"], job["template"]["spec"]["parallelism"]) == (2, 3)
    variables = variables_of(pod_of(job_set)["containers"][0])
    assert variables["NNODES"] == "6"
    assert "NODE_RANK" not in variables


def test_a_larger_topology_asks_for_a_sub_slice(slipway):
    topology = "cloud.google.com/gke-tpu-topology"
    job_set = job_of(slipway, f"{READY} --node-constraint {topology}=8x8")
    assert pod_of(job_set)["nodeSelector"][topology] == "8x8"
    assert "gke-tpu-slice-4x4-id" in json.dumps(job_set)


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        ("-c c -l us-central1-a", "regional"),
        ("-c c -l us-central1-b", "zonal"),
        ("-c c -l us-east5-a", "default"),
        ("-c other -l us-central1-a", "default"),
        ("-c c -l us-central1-a --gke-namespace mine", "mine"),
        ("-c c -l us-central1-a --gke-namespace=", "regional"),
    ],
)
def test_the_namespace_is_that_of_the_clusters_own_context(slipway, tmp_path, flags, wanted):
    spaces = {"gke_p_us-central1_c": "regional", "gke_p_us-central1-b_c": "zonal", "now": "wrong"}
    contexts = [{"name": name, "context": {"namespace": it}} for name, it in spaces.items()]
    slipway.env["KUBECONFIG"] = str(tmp_path / "config")
    (tmp_path / "config").write_text(json.dumps({"contexts": contexts, "current-context": "now"}))
    assert job_of(slipway, f"{READY} {flags}")["metadata"]["namespace"] == wanted


def test_config_saves_the_defaults_of_all_commands(slipway):
    saved = {"project": "p", "cluster": "c", "location": "us-east5"}
    for key, value in saved.items():
        slipway("job", "config", "set", key, value)
    assert slipway.json("job", "config", "show") == slipway.json("job", "config", "list") == saved
    assert slipway("config", "get", "zone").stdout == "us-east5\n"
    assert steps(slipway, READY.replace(PLACE, ""))
    assert slipway.json("job", "config", "unset", "cluster") == saved | {"cluster": None}
    assert slipway.json("job", "config", "unset", "all") == dict.fromkeys(saved)
    assert "project, cluster or location" in slipway.error(
        "job", "config", "set", "k", "v", expect=2
    )
    assert "not a terminal" in slipway.error("job", "config", "set", expect=2)
    assert "--key is missing" in slipway.error("job", "config", "unset", expect=2)


def test_bare_config_set_opens_the_editor(slipway):
    ours, theirs = pty.openpty()
    with open(ours), open(theirs) as terminal:
        editor = {"EDITOR": """sed -i s/{/{"cluster":"edited",/"""}
        process = subprocess.run(
            [*slipway.program, "job", "config", "set"], env=slipway.env | editor, stdin=terminal
        )
    assert process.returncode == 0
    assert slipway.json("job", "config", "show")["cluster"] == "edited"


def test_dash_o_writes_the_manifest_and_submits_nothing(slipway):
    slipway(*READY.split(), "--offline", "-o", "json")
    job_set = yaml.safe_load((slipway.folder / "user" / "json").read_text())
    assert job_set == steps(slipway, READY)[-1]["object"]


def test_a_build_goes_where_gclusters_variable_says(slipway):
    slipway.env["GCLUSTER_IMAGE_REPO"] = "repo"
    plan = steps(slipway, f"{SUBMIT} -B python:3.12 -b . -f linux/amd64 --compute-type v6e-4")
    image = pod_of(plan[-1]["object"])["containers"][0]["image"]
    assert image == "us-central1-docker.pkg.dev/p/repo/tester-runner@<unknown>"


def test_any_cpu_machine_and_a_choice_of_labels(slipway):
    line = f"{READY} --compute-type c2-standard-60 --node-constraint 'rack=a|b'"
    pod = pod_of(steps(slipway, line)[-1]["object"])
    assert pod["nodeSelector"] == {"node.kubernetes.io/instance-type": "c2-standard-60"}
    required = pod["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    (term,) = required["nodeSelectorTerms"]
    assert [(rule["operator"], rule["values"]) for rule in term["matchExpressions"]] == [
        ("In", ["a", "b"]),
        ("NotIn", ["default-pool"]),
    ]


@pytest.mark.parametrize(
    ("flags", "hint"),
    [
        ("--image=", "it has no image"),
        ("-b .", "exclude each other"),
        ("--num-nodes 2", "the shape decides"),
        ("--topology 2x2", "no such shape"),
        ("--compute-type nvidia-l4", "l4-1, l4-2"),
        ("--compute-type gb200-4 --num-slices 2", "--num-nodes"),
        ("--grace-period 1y", "not a duration"),
        ("--grace-period=", "not a duration"),
        ("--timeout 5x", "not a duration"),
        ("--gke-ttl-after-finished -5m", "not a duration"),
        ("--pathways-head-np n", "add --pathways"),
        ("--gke-nap-provisioning flex", "on-demand, spot or reservation"),
        ("--gke-nap-reservation r", "go together"),
        ("--mount filestore://f/share:/data", "SOURCE;FOLDER"),
        ("--mount filestore://f;/data", "names no share"),
        ("--mount gs://b;data", "absolute path"),
        ("--mount gs://b;/data/..", "other than /"),
        ("--mount gs://b;/usr//local", "/usr belongs to the system"),
        ("--mount gs://b;/d;ro;rw", "a mode twice"),
        ("--mount gs://b;/d;fast", "none of its parts"),
        ("--mount gs://b;/d;profile=fast", "training, checkpointing or serving"),
        ("--mount claim;/d;options=a", "only for gs://"),
        ("--mount gs://b/x;/d;options=only-dir=y", "only-dir"),
        ("--mount gs://b;/d;attributes=bucketName=c", "in the source"),
        ("--mount gs://b;/d;attributes=a=1,a=2", "a twice"),
        ("--mount gs://b;/d --mount gs://c;/d/", "two volumes at"),
        ("--env A", "NAME=VALUE"),
        ("--cpu 2", "only for CPU jobs"),
        ("--gke-mtc-enabled", "go together"),
        ("--gke-mtc-enabled --gke-mtc-ramdisk-dir ram", "absolute path"),
        ("--node-constraint cloud.google.com/gke-tpu-topology=2x2", "have the value 4x4"),
        ("--gke-namespace a --namespace b", "exclude each other"),
        ("--gke-custom-templates-path t", "--pod-patch"),
        ("--ml-diagnostics-image i", "no collector"),
        ("--ml-diagnostics-telemetry-port=1", "no collector"),
        ("--pathways --pathways-deploy-sps", "--pathways-headless"),
        ("--pathways --pathways-run-sps-workload s", "Shared Pathways Service"),
        ("--zone us-east5-a", "exclude each other"),
    ],
)
def test_bad_usage(slipway, flags, hint):
    words = f"{READY} {flags} --dry-run --offline --output json".split()
    assert hint in " ".join(json.loads(slipway(*words, expect=2).stdout)["error"].values())


@pytest.mark.parametrize(
    ("compute_type", "accelerator", "gpus"),
    [
        ("rtx-6000-4", "nvidia-rtx-pro-6000", 4),
        ("a2-ultragpu-2g", "nvidia-a100-80gb", 2),
        ("a2-megagpu-16g", "nvidia-tesla-a100", 16),
        ("h100-80gb-1", "nvidia-h100-80gb", 1),
        ("nvidia-h100-80gb", "nvidia-h100-80gb", 8),
        ("a4x-maxgpu-4g-metal", "nvidia-gb300", 4),
    ],
)
def test_gpus_go_by_name_machine_or_label(slipway, compute_type, accelerator, gpus):
    planned = steps(slipway, f"{SUBMIT} -i img --compute-type {compute_type}")
    objects = [step["object"] for step in planned if "object" in step]
    (pod,) = [pod_of(each) for each in objects if each["kind"] == "JobSet"]
    assert pod["nodeSelector"]["cloud.google.com/gke-accelerator"] == accelerator
    assert pod["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] == gpus
