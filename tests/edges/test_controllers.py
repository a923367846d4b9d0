"""Clusters whose Kueue and JobSet are not the releases that slipway installs, and its own."""

from harness.scripted import PLACE, Cluster, is_a_change

CONTEXT = "--context=scripted"
UPGRADE = ("cluster", "upgrade", "--controllers", CONTEXT)


def cluster_with(**versions):
    cluster = Cluster()
    for name, version in versions.items():
        manager = {"name": "manager", "image": f"registry.example/{name}:{version}"}
        cluster.objects.append(
            {
                "kind": "Deployment",
                "metadata": {"name": f"{name}-controller-manager", "namespace": f"{name}-system"},
                "spec": {"template": {"spec": {"containers": [manager]}}},
                "status": {"conditions": [{"type": "Available", "status": "True"}]},
            }
        )
    return cluster


def test_an_upgrade_asks_first_and_leaves_a_newer_release(slipway):
    changes = []

    def note(request, reply):
        if is_a_change(request):
            changes.append(request.path)
        return reply

    with cluster_with(kueue="v0.19.2", jobset="v0.11.1") as cluster:
        cluster.fault = note
        slipway.env |= cluster.context(slipway.folder)["env"]
        steps = [step["id"] for step in slipway.json(*UPGRADE, "--dry-run")["steps"]]
        assert steps == ["upgrade/jobset", "image/jobset", "wait/jobset", "trial"]
        assert "--force" in slipway.error(*UPGRADE)
        assert "--pool" in slipway.error(*UPGRADE, "--pool=a", expect=2)
        assert "--controllers" in slipway.error("cluster", "upgrade", CONTEXT, expect=2)
    assert changes == []


def test_a_pathways_run_is_told_of_a_jobset_that_can_deadlock_it(slipway):
    words = ("workload", "create-pathways", CONTEXT, "--workload=w", "--tpu-type=v6e-16")
    for version, is_told in (("v0.11.1", True), ("v0.13.0", False)):
        with cluster_with(jobset=version) as cluster:
            (flavor,) = cluster.objects[0]["spec"]["resourceGroups"][0]["flavors"]
            flavor["resources"] += [{"name": it, "nominalQuota": "1P"} for it in ("cpu", "memory")]
            env = cluster.context(slipway.folder)["env"]
            result = slipway(*words, "--headless", "--pathways-head-pool=p", "--dry-run", env=env)
        assert ("upgrade --controllers" in result.stderr) == is_told


def test_slipways_own_is_left_out_with_a_warning_where_it_has_no_place_or_no_right(slipway):
    with cluster_with(kueue="v9.0.0", jobset="v9.0.0") as cluster:
        slipway.env |= cluster.context(slipway.folder)["env"]
        assert "add --project or --image-repository" in slipway(*UPGRADE).stderr
        planned = slipway.json(*UPGRADE, "--project=p", "--dry-run")["steps"]
        assert planned[0]["image"] == "gcr.io/p/slipway-controller@<unknown>"
        cluster.forbidden = [("GET", "clusterroles")]
        assert "clusterroles is forbidden" in slipway(*UPGRADE, "--project=p").stderr


def test_flags_for_slipways_own_that_cannot_be_met_are_refused(slipway):
    words = ("cluster", "create", *PLACE, "--tpu-type=v5p-8", "--spot", "--dry-run", "--offline")
    for flags, said in (
        (("--no-controller", "--with-controller"), "--with-controller"),
        (("--no-controller", "--image-repository=r.example/a"), "--image-repository"),
        (("--image-repository=r.example/a:tag",), "leave the tag out"),
        (("--image-repository=",), "--image-repository"),
    ):
        assert said in slipway.error(*words, *flags, expect=2)
