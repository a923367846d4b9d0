"""The limits to which the API server holds a team's own objects."""

import json

from harness.cli import eventually
from harness.teams import (
    LEVEL,
    POOL,
    QUEUE_LABEL,
    TEMPLATE,
    TPUS,
    await_run,
    changed,
    create,
    planned,
    pods_in,
    serve,
    team,
)


def beyond_the_limits():
    """Changes to a pod's template, each with words of its refusal."""
    main = ("spec", "containers", 0)
    context = (*main, "securityContext")
    early = {"name": "early", "image": "busybox", "securityContext": {"privileged": True}}
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    chosen = {"volumeClaimTemplate": {"spec": claim | {"volumeName": "other"}}}
    return [
        (("spec", "priorityClassName"), "system-node-critical", "must be slipway-team"),
        (("spec", "priorityClassName"), "very-low", "must be slipway-team"),
        (("spec", "serviceAccountName"), "xpk-sa", "account of its queue"),
        (("spec", "serviceAccountName"), None, "account of its queue"),
        (("spec", "nodeName"), "any", "nodeName"),
        (("spec", "terminationGracePeriodSeconds"), 10**6, "seconds to stop"),
        *((("spec", key), True, "its host's") for key in ("hostNetwork", "hostPID", "hostIPC")),
        (("spec", "volumes", 0), {"name": "dshm-2", "hostPath": {"path": "/"}}, "its host's"),
        ((*main, "ports", 0, "hostPort"), 80, "its host's"),
        ((*main, "startupProbe"), {"tcpSocket": {"host": "other", "port": 80}}, "its host's"),
        (("metadata", "annotations", "devices.gke.io/container.a"), "x", "its host's"),
        ((*context, "privileged"), True, "may not be privileged"),
        ((*context, "capabilities", "add"), ["SYS_ADMIN"], "add capabilities"),
        (("spec", "initContainers"), [early], "may not be privileged"),
        ((*context, "seccompProfile", "type"), "Unconfined", "loosen seccomp"),
        (("spec", "securityContext", "sysctls"), [{"name": "kernel.sem", "value": "1"}], "sysctl"),
        (("spec", "volumes", 0), {"name": "dshm-2", "nfs": {"server": "a", "path": "/"}}, "claims"),
        (("spec", "volumes", 0), {"name": "dshm-2", "ephemeral": chosen}, "claims"),
        (("metadata", "labels", "kueue.x-k8s.io/pod-group"), "g", "of Kueue's labels"),
    ]


def test_the_api_server_holds_a_members_own_objects_to_the_limits(admin):
    with team(admin, "bound", "--quota=v5p-16=1", "--max-priority=medium") as ana:
        job_set = planned(ana, "jobset", *create("own", "bound", "sleep 600", *TPUS))
        service = planned(ana, "deployment", *serve("served", "bound"))
        labels = ("metadata", "labels")
        owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "x", "uid": "1"}
        for body, template in ((job_set, TEMPLATE), (service, ("spec", "template"))):
            assert ana.trial(body) == ""
            # The same rules judge both kinds' pods.
            pod_changes = beyond_the_limits()[:: 1 if body is job_set else 5]
            level = (*labels, LEVEL) if body is job_set else (*template, *labels, LEVEL)
            for path, value, words in [
                ((*labels, QUEUE_LABEL), None, "must name a queue"),
                ((*labels, QUEUE_LABEL), "research", "must name a queue"),
                ((*labels, QUEUE_LABEL), "multislice-queue", "must name a queue"),
                (level, "slipway-high", "up to the queue's highest"),
                (level, None, "up to the queue's highest"),
                ((*labels, LEVEL), "anothers", "up to the queue's highest"),
                (("metadata", "ownerReferences"), [owner], "owners and finalizers"),
                (("metadata", "annotations", "kueue.x-k8s.io/priority-boost"), "9", "of Kueue's"),
                *(((*template, *path), *rest) for path, *rest in pod_changes),
            ]:
                assert words in ana.trial(changed(body, path, value)), (body["kind"], path)

        head = "--pathways-head-pool=default-pool"
        pathways = (
            "workload",
            "create-pathways",
            *create("paths", "bound", "true", *TPUS, head)[2:],
        )
        traced = create("traced", "bound", "true", *TPUS, "--deploy-stacktrace-sidecar")
        for words in (pathways, traced):
            assert ana.trial(planned(ana, "jobset", *words)) == ""

        assert ana.refusal("create", "-f-", body=job_set) == ""
        await_run(ana, "own", status="Running", priority="medium")
        ana.json(*serve("served", "bound", "--priority=low"))
        assert ana.json("ops", "get", "served")["priority"] == "low"
        ana.json(*create("next", "bound", "true", *TPUS))
        selector = f"-lkueue.x-k8s.io/job-uid={ana.json('ops', 'get', 'next')['id']}"
        (workload,) = eventually(lambda: admin.get("workloads", "-nbound", selector)["items"])
        entry = "workload/" + workload["metadata"]["name"]
        rollback = {"deprecated.deployment.rollback.to": "1"}
        for what, body, words in [
            ("jobset/next", {"metadata": {"labels": {QUEUE_LABEL: None}}}, "change its queue"),
            ("jobset/next", {"metadata": {"labels": {QUEUE_LABEL: "other"}}}, "change its queue"),
            ("jobset/next", {"spec": {"suspend": False}}, "only Kueue may start"),
            ("jobset/next", {"metadata": {"labels": {LEVEL: "slipway-high"}}}, "highest"),
            ("jobset/own", {"metadata": {"finalizers": ["a.b/c"]}}, "owners and finalizers"),
            (entry, {"spec": {"priority": 501}}, "highest"),
            (entry, {"spec": {"queueName": "other"}}, "may only be suspended"),
            ("deployment/served", {"spec": {"template": {"spec": {"hostPID": True}}}}, "host's"),
            ("deployment/served", {"metadata": {"annotations": rollback}}, "rolled back"),
            ("service/served", {"spec": {"type": "NodePort"}}, "ClusterIP"),
            ("service/served", {"spec": {"externalIPs": ["192.0.2.1"]}}, "externalIPs"),
        ]:
            assert words in ana.patch(what, body), (what, body)
        assert "must go when" in ana.refusal("delete", "jobset/own", "--cascade=orphan")
        assert "administrator" in ana.refusal("create", "configmap", "slipway-connections")
        request = {"name": "a", "exactly": {"deviceClassName": "gpu.nvidia.com"}}
        claims = {"apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaimTemplate"}
        claims |= {
            "metadata": {"name": "a"},
            "spec": {"spec": {"devices": {"requests": [request]}}},
        }
        assert "only NICs" in ana.trial(claims)
        assert "--max-priority high" in ana.error("ops", "prioritize", "next", "--priority=high")
        ana.json("ops", "prioritize", "next", "--priority=low")
        await_run(ana, "next", priority="low")

        neighbour = (
            "next-door",
            "--namespace=bound",
            "--borrow=v5p-16=1",
            "--member=ben@a.example",
        )
        admin("queue", "create", *neighbour)
        moved = changed(job_set, (*labels, QUEUE_LABEL), "next-door")
        assert "not a member" in ana.trial(changed(moved, ("metadata", "name"), "moved"))
        admin("queue", "delete", "next-door", "--force")

        admin("queue", "update", "bound", "--privileged=on")
        wide = planned(ana, "jobset", *create("wide", "bound", "true", *TPUS))
        assert '"privileged": true' in json.dumps(wide)
        assert ana.trial(wide) == ""
        assert "nodeName" in ana.trial(changed(wide, (*TEMPLATE, "spec", "nodeName"), "any"))
        admin("queue", "update", "bound", "--privileged=off")
        assert "not privileged" in ana.trial(wide)


def test_no_priority_evicts_a_teams_guaranteed_run(admin):
    with (
        team(admin, "quiet", "--quota=v5p-16=1") as ana,
        team(admin, "loud", "--borrow=v5p-16=1"),
    ):
        ana.json(*create("kept", "quiet", "sleep 600", *TPUS, "--priority=very-low"))
        (pool,) = await_run(ana, "kept", status="Running")["pools"]
        before = {pod["metadata"]["uid"] for pod in pods_in(admin, "quiet", "kept")}
        flags = (*TPUS, "--priority=very-high", f"--node-selector={POOL}={pool}")
        for who, queue, namespace in (
            (ana, "loud", "loud"),
            (admin, "multislice-queue", "default"),
        ):
            who.json(*create("pushy", queue, "sleep 600", *flags))

            def verdict(namespace=namespace):
                pods = pods_in(admin, namespace, "pushy")
                return [it for pod in pods for it in pod["status"].get("conditions", [])]

            assert "preemption: " in eventually(verdict)[0].get("message", "")
            pods = pods_in(admin, "quiet", "kept")
            assert {pod["metadata"]["uid"] for pod in pods} == before
            assert not any("deletionTimestamp" in pod["metadata"] for pod in pods)
            admin("workload", "delete", "pushy", "--namespace", namespace)


def test_a_queue_from_before_the_limits_gets_them_and_keeps_its_runs(admin):
    with team(admin, "early", "--quota=v5p-16=1") as ana:
        kinds = "validatingadmissionpolicybinding,validatingadmissionpolicy"
        admin.kubectl("delete", kinds, "slipway-limits-early")
        admin.kubectl("delete", "priorityclass", "slipway-team")
        notes = admin.get("clusterqueue/early")["metadata"]["annotations"]
        settings = json.loads(notes["slipway/settings"])
        old = {k: v for k, v in settings.items() if k not in ("privileged", "max_priority")}
        note = "slipway/settings=" + json.dumps(old)
        admin.kubectl("annotate", "--overwrite", "clusterqueue/early", note)
        assert '"priorityClassName": "medium"' in json.dumps(
            planned(ana, "jobset", *create("new", "early", "true", *TPUS))
        )
        job_set = planned(admin, "jobset", *create("old", "multislice-queue", "sleep 600", *TPUS))
        job_set["metadata"]["namespace"] = "early"
        job_set["metadata"]["labels"][QUEUE_LABEL] = "early"
        admin.kubectl("create", "-f-", stdin=json.dumps(job_set))
        await_run(ana, "old", status="Running")

        admin("cluster", "update")
        assert "denied request" in ana.trial(changed(job_set, ("metadata", "name"), "again"))
        assert admin.json("cluster", "update")["steps"] == []
        ana.json("workload", "suspend", "old", "--namespace=early")
        eventually(lambda: not pods_in(admin, "early", "old"))
        ana.json("workload", "resume", "old", "--namespace=early")
        await_run(ana, "old", status="Running")
        ana.json("ops", "stop", "old", "-y")
