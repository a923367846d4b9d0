"""Our Kubernetes objects against those in xpk's dry runs."""

from harness.differences import Rules, only_ours, only_theirs
from harness.peers import manifests_in, xpk_dry_run

JOB = "/spec/replicatedJobs/0/template/spec"
POD = JOB + "/template/spec"


def one_more_in_front(ours, theirs):
    return ours[1:] == theirs


JOB_SET_RULES = {
    "/metadata/namespace": ("kubectl supplies xpk's", only_ours),
    "/metadata/annotations/slipway~1(format|device|submitter)": ("for lists", only_ours),
    "/spec/failurePolicy/rules": ("a disruption is a free restart", one_more_in_front),
    JOB + "/podFailurePolicy/rules": ("a disruption is told from an exit", one_more_in_front),
    POD + "/imagePullSecrets": ("xpk names a secret None", only_theirs),
    POD + "/containers/0/command": "our wrapper passes the command and SIGTERM on intact",
    POD + "/containers/0/ports": ("GKE needs them for TPU metrics", only_ours),
    POD + "/containers/0/env": ("xpk uses JOBSET_NAME without defining it", one_more_in_front),
}

WORKLOADS = [
    ["--tpu-type=v5p-16", "--num-slices=2"],
    ["--tpu-type=v6e-4", "--priority=high", "--max-restarts=3", "--restart-on-exit-codes=1,5-9"],
    ["--tpu-type=v5litepod-16", "--env=A=1", "--env=B=$(A)", "--docker-name=main"],
    ["--tpu-type=v4-2x2x4", "--ttl-seconds-after-finished=60", "-tgps", "300"],
    ["--tpu-type=tpu7x-16"],
    ["--device-type=n2-standard-32-2", "--num-slices=3", "--env=A=b"],
]


def test_job_sets(slipway):
    rules = Rules(JOB_SET_RULES)
    for flags in WORKLOADS:
        words = ["workload", "create", "--workload=w", "--command=true", "--docker-image=x", *flags]
        (theirs,) = manifests_in(
            xpk_dry_run(*words, "--cluster=c", resources=room_for(slipway, flags))
        )
        (step,) = slipway.offline_steps(*words)
        rules.check(step["object"], theirs)
    rules.assert_all_used()


def room_for(slipway, flags):
    return f"map[{slipway.json('devices', flags[0].split('=')[1])['canonical_name']}:64]"


def same_but_for_the_host_flavor(ours, theirs):
    for group in theirs:
        quota = group["flavors"][0]["resources"][0]
        quota["nominalQuota"] = str(quota["nominalQuota"])
    return ours[:-1] == theirs and ours[-1]["flavors"][0]["name"] == "slipway-host"


CLUSTER_RULES = {
    r"\w+/apiVersion": ("v1beta1 is deprecated", lambda o, t: o == t.replace("beta1", "beta2")),
    "ConfigMap/metadata/namespace": ("kubectl supplies xpk's", only_ours),
    "ConfigMap/metadata/annotations": ("kubectl adds xpk's last-applied record", only_ours),
    "ConfigMap/data/slipway_format": ("stored formats carry a version", only_ours),
    "ClusterQueue/spec/resourceGroups": (
        "cpu and memory are covered",
        same_but_for_the_host_flavor,
    ),
}

CLUSTERS = [
    ["--tpu-type=v5p-16", "--num-slices=2", "--spot"],
    ["--tpu-type=v6e-4", "--on-demand"],
    ["--tpu-type=tpu7x-2x2x2", "--on-demand"],
    ["--device-type=n2-standard-32-2", "--num-slices=3", "--spot"],
]


def test_queue_objects_and_config_maps(slipway):
    rules = Rules(CLUSTER_RULES)
    for flags in CLUSTERS:
        steps = slipway.offline_steps("cluster", "create", *flags)
        ours = {step["id"]: step["object"] for step in steps if step["action"] == "apply"}
        theirs = manifests_in(xpk_dry_run("cluster", "create", "--cluster=c", *flags))
        # xpk sizes JobSet's controller with a whole Deployment; we set it in the release's own.
        theirs = [manifest for manifest in theirs if manifest["kind"] != "Deployment"]
        assert len(theirs) == 11
        for manifest in theirs:
            name = f"{manifest['kind'].lower()}/{manifest['metadata']['name']}"
            rules.check(ours[name], manifest, manifest["kind"])
    rules.assert_all_used()
