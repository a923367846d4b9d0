"""Who may approve a run, and what the history and the audit trail keep of it."""

import copy
import json
import re

from harness.cli import eventually
from harness.teams import (
    ANA,
    BEN,
    DRY,
    LEVEL,
    QUEUE_LABEL,
    Person,
    await_run,
    changed,
    create,
    planned,
    write,
)


def test_a_preset_can_ask_for_approval_and_history_is_bounded(admin):
    admin("preset", "create", "ask", "-f", write(admin, "ask.yaml", "isApproved: false"))
    admin("queue", "update", "multislice-queue", "--preset=ask")
    (record,) = (
        step["object"]
        for step in admin.json(*create("old", "multislice-queue", "true", *DRY))["steps"]
        if step["id"] == "record"
    )
    stored = json.loads(record["metadata"]["annotations"]["slipway/submission"])
    old = []
    for uuid in (f"{n:032}" for n in range(251)):
        submission = stored | {"uuid": uuid, "created": "2020-01-01T00:00:00Z", "manifest": None}
        old.append(copy.deepcopy(record))
        old[-1]["metadata"]["name"] = f"slipway-run-{uuid}"
        old[-1]["metadata"]["annotations"]["slipway/submission"] = json.dumps(submission)
    listing = {"apiVersion": "v1", "kind": "List", "items": old}
    admin.kubectl("create", "--validate=false", "-f-", stdin=json.dumps(listing))

    assert admin.submit("asks", "true")["status"] == "AwaitingApproval"
    assert len(admin.get("configmaps", "-l", "slipway/record")["items"]) < 10
    admin("queue", "update", "multislice-queue", "--preset=")
    admin("ops", "approve", "asks")
    first = await_run(admin, "asks", status="Succeeded")
    assert admin.json("ops", "restart", "asks", "-y")["status"] == "AwaitingApproval"
    assert admin.json("ops", "get", "asks")["restart_of"] == first["uuid"]
    assert admin.json("ops", "get", first["uuid"])["approved_by"] == first["submitter"]
    admin("ops", "stop", "asks", "-y")


def check_the_trail_and_the_usage(admin, ana, ben, approved):
    ana.json(*create("big", "research", "true", "--tpu-type=v5p-16"))
    rejection = ("ops", "reject", "big", "--reason=too large")
    assert "only an approver" in ana.error(*rejection)
    ben.json(*rejection)
    told = ana.json("ops", "get", "big")
    assert (told["reason"], told["message"]) == ("Rejected", f"{BEN} rejected it: too large")
    ana.json("ops", "delete", "big", "-y")
    trail = ana.json("audit", "--queue=research")
    assert (trail[0]["action"], trail[0]["user"]) == ("create", "you@sandbox.local")
    verdicts = [(it["action"], it["user"], it["detail"]) for it in trail if it["kind"] == "run"]
    assert verdicts[-2:] == [("approve", BEN, None), ("reject", BEN, "too large")]
    entry = admin.get(f"auditrecord/approve-{approved}", "-nresearch")
    forged = changed(entry, ("metadata",), {"name": "approve-x"})
    forged["spec"] |= {"id": "x", "user": ANA}
    assert "in your own name" in ben.trial(forged)
    for person in (ana, ben):
        assert "forbidden" in person.refusal("delete", "auditrecords,timesheets", "--all")

    usage = ana.json("usage", "--by=user,run")
    # An earlier test may have added her to the queue general.
    assert set(usage["namespaces"]) - {"general"} == {"inference", "research"}
    (row,) = (it for it in usage["rows"] if it["run_id"] == approved)
    assert (row["user"], row["chip_hours"] > 0) == (ANA, True)


def test_only_an_approver_can_approve(admin):
    ana, ben = Person(admin, "ana"), Person(admin, "ben")
    made = ana.json(*create("train", "research", "echo approved", "--tpu-type=v5p-16"))
    assert made["status"] == "AwaitingApproval"
    (workload,) = eventually(lambda: admin.get("workloads", "-nresearch")["items"])
    assert "only an approver" in ana.error("ops", "approve", "train")

    # With every right to these kinds, it is the policy and not RBAC that stops her.
    rights = {"apiGroups": ["", "apps", "batch", "jobset.x-k8s.io", "kueue.x-k8s.io"]}
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role"}
    role |= {"metadata": {"name": "all"}, "rules": [rights | {"resources": ["*"], "verbs": ["*"]}]}
    admin.kubectl("create", "-nresearch", "-f-", stdin=json.dumps(role))
    admin.kubectl("create", "rolebinding", "all", "-nresearch", "--role=all", f"--user={ANA}")
    admin.kubectl("create", "configmap", "code", "-nresearch", "--from-literal=a=1")
    admin.kubectl("create", "secret", "generic", "keys", "-nresearch", "--from-literal=a=1")

    run = ben.json("ops", "get", "train")
    assert run["image"] == "python:3.10@" + run["image_digest"]
    job_set = changed(run["manifest"], ("metadata", "name"), "other")
    job = ("spec", "replicatedJobs", 0, "template")
    image = (*job, "spec", "template", "spec", "containers", 0, "image")
    assert ana.refusal("create", "--dry-run=server", "-f-", body=job_set) == ""
    # Where the queue's limits refuse it too, either policy may be the one that answers.
    for path, value, words in [
        (("metadata", "labels", QUEUE_LABEL), None, "must first wait|must name a queue"),
        (("metadata", "labels", QUEUE_LABEL), "research", "must first wait"),
        (("metadata", "annotations", "slipway/approved-by"), BEN, "as (its|a run's) approver"),
        (
            ("metadata", "annotations", "slipway/submitter"),
            BEN,
            "you as its submitter|must name you",
        ),
        (
            (*job, "metadata", "labels", QUEUE_LABEL),
            "research",
            "labels of Kueue's|of Kueue's labels",
        ),
        (image, "python:3.10", "by digest"),
        (("metadata", "finalizers"), ["orphan"], "must go when"),
    ]:
        refusal = ana.refusal("create", "-f-", body=changed(job_set, path, value))
        assert re.search(words, refusal), path

    entry = "workload/" + workload["metadata"]["name"]
    record = f"configmap/slipway-run-{run['uuid']}"
    signed = {"slipway/approved-by": BEN, "slipway/approved-at": "2026-01-01T00:00:00Z"}
    approval = {"metadata": {"labels": {QUEUE_LABEL: "research"}, "annotations": signed}}
    only_runs = "takes only runs"
    for words in [
        ("run", "bare", "--image=python:3.10"),
        ("create", "job", "bare", "--image=python:3.10"),
        ("create", "deployment", "bare", "--image=python:3.10"),
        ("delete", "secret", "keys"),
    ]:
        assert re.search(f"{only_runs}|must name a queue", ana.refusal(*words)), words
    local = changed(admin.get("localqueue/research", "-nresearch"), ("metadata",), {})
    local["metadata"]["name"] = "awaiting-approval"
    assert only_runs in ana.refusal("create", "-f-", body=local)
    supervisor = job_set["metadata"]["annotations"]["slipway/supervisor"]
    program = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": supervisor}}
    program |= {"immutable": True, "binaryData": {"supervisor": "AAAA"}}
    assert "only a run's record" in ana.refusal("create", "-f-", body=program)
    assert "only a run's record" in ben.refusal(
        "create", "-f-", body=program | {"immutable": False}
    )
    for what, body, words, *flags in [
        ("jobset/train", approval, "only an approver|only yourself"),
        ("jobset/train", {"metadata": {"labels": {QUEUE_LABEL: None}}}, "an approver|its queue"),
        ("jobset/train", {"spec": {"suspend": False}}, "only an approver|only Kueue"),
        ("jobset/train", {"metadata": {"labels": {LEVEL: "slipway-high"}}}, "only an approver"),
        (entry, {"spec": {"queueName": "research"}}, "suspended(,| and) resumed"),
        (entry, {"spec": {"priority": 1000}}, "suspended and resumed"),
        (entry, {"status": {"requeueState": {"count": 1}}}, only_runs, "--subresource=status"),
        ("job/train-slice-job-0", {"spec": {"suspend": False}}, only_runs),
        ("configmap/code", {"data": {"a": "2"}}, "only a run's record"),
        ("secret/keys", {"stringData": {"a": "2"}}, only_runs),
        ("serviceaccount/research", {"metadata": {"annotations": {"a": "b"}}}, only_runs),
        (record, {"data": {"a": "2"}}, "only a run's record"),
        (record, {"metadata": {"annotations": signed}}, "who approved"),
    ]:
        assert re.search(words, ana.patch(what, body, *flags)), (what, body)
    assert ana.patch(entry, {"spec": {"active": False}}, "--dry-run=server") == ""
    assert "must go when" in ana.refusal("delete", "jobset/train", "--cascade=orphan")
    assert only_runs in ana.refusal("get", "--raw", "/api/v1/namespaces/research/pods/p/exec")
    code = ("create", "configmap", "slipway-rerun-train", "--from-literal=a=1")
    assert re.search("only a run's record|must name you", ana.refusal(*code))
    for person in (ana, admin):
        assert "an approver has seen" in person.error(
            "workload", "rerun", made["name"], "--namespace=research"
        )
    # Without approvers, the right to write ConfigMaps is still not the right to run code.
    writing = ("-ninference", "writer", "--verb=create", "--resource=configmaps")
    admin.kubectl("create", "role", *writing)
    admin.kubectl("create", "rolebinding", *writing[:2], "--role=writer", f"--user={BEN}")
    trial = (*code, "--dry-run=server")
    outsider = Person(admin, "ben", "inference")
    eventually(lambda: "may run commands in the pods" in outsider.refusal(*trial))
    assert Person(admin, "ana", "inference").refusal(*trial) == ""
    admin.kubectl("delete", "rolebinding,role", *writing[:2])

    forged = changed(approval, ("metadata", "annotations", "slipway/approved-by"), "someone")
    assert re.search("in your own name|only yourself", ben.patch("jobset/train", forged))
    altered = approval | {"spec": {"ttlSecondsAfterFinished": 5}}
    assert "changes nothing else" in ben.patch("jobset/train", altered)
    assert {use["used"] for use in ben.json("queue", "describe", "research")["usage"]} == {0}
    assert not admin.get("pods", "-nresearch")["items"]

    ben.json("ops", "prioritize", "train", "--priority=high")
    ben.json("ops", "approve", made["id"])
    assert await_run(ana, "train", status="Succeeded", priority="high")["approved_by"] == BEN
    # The policy that lets nobody alter a run lets the controller note what its supervisors said.
    note = "jsonpath={.metadata.annotations.slipway/supervision}"
    eventually(
        lambda: (
            '"is_final":true' in admin.kubectl("get", "jobset/train", "-n", "research", "-o", note)
        )
    )
    (pod, *_) = admin.get("pods", "-nresearch")["items"]
    report = json.loads(pod["status"]["containerStatuses"][0]["state"]["terminated"]["message"])
    assert report["end"] == "succeeded"
    for person in (ana, ben):
        assert "only a run's record" in person.refusal("delete", "configmap", supervisor)
    longer = {"spec": {"ttlSecondsAfterFinished": 5}}
    assert "nobody may alter" in ana.patch("jobset/train", longer)
    ana.json("workload", "delete", "train", "--namespace=research")
    statuses = ana.json("ops", "statuses", "train")
    # A look just after the approval may have seen it queued for a reason of Kueue's too.
    passed = list(dict.fromkeys(it["status"] for it in statuses))
    assert passed[:3] == ["AwaitingApproval", "Queued", "Starting"], statuses
    assert (statuses[1]["message"], statuses[-1]["status"]) == (f"approved by {BEN}", "Succeeded")
    assert statuses[1]["time"] >= statuses[0]["time"]

    check_the_trail_and_the_usage(admin, ana, ben, made["id"])

    both = "serviceaccount:people/ana,serviceaccount:people/ben"
    admin("queue", "update", "research", "--approver", both)
    again = ana.json("ops", "restart", "train")
    eventually(lambda: "other than its submitter" in ana.error("ops", "approve", again["id"]))
    eventually(lambda: ana.json("ops", "get", again["id"])["totals"])
    ana.json("ops", "stop", "train", "-y")
    ana.json("ops", "delete", again["id"], "-y")
    assert [it["id"] for it in ben.json("ops", "ls", "-q", "name:train")] == [made["id"]]
    admin("cluster", "create", "-f", admin.folder / "cluster.yaml", "--force")
    assert admin.json("queue", "describe", "research")["approvers"] == [both.split(",")[1]]


def test_a_sweep_on_slices_is_approved_once_and_keeps_to_its_concurrency(admin):
    ana, ben = Person(admin, "ana"), Person(admin, "ben")
    command = 'echo "rate $lr"; test "$lr" != "it\'s $""(bad)"'
    flags = ("--tpu-type=v5p-16", "-HP", 'lr=choice:[0.5,"it\'s $(bad)"]')
    made = ana.json(*create("tune", "research", command, *flags))
    assert (made["kind"], made["status"]) == ("sweep", "AwaitingApproval")
    # The controller is bound by neither policy, so both must hold for the sweep that it copies.
    released = {"metadata": {"labels": {QUEUE_LABEL: "slipway.sweep"}}}
    assert "only an approver" in ana.patch("jobset/tune", released)
    other = changed(ben.json("ops", "get", "tune")["manifest"], ("metadata", "name"), "other")
    assert "must first wait" in ana.trial(
        changed(other, ("metadata", "labels", QUEUE_LABEL), "slipway.sweep")
    )
    inference = Person(admin, "ana", "inference")
    words = create("wide", "multislice-queue", "true", *flags)
    wide = changed(planned(admin, "jobset", *words), ("metadata", "namespace"), "inference")
    wide = changed(wide, ("metadata", "annotations", "slipway/queue"), "inference")
    wide = changed(wide, ("metadata", "annotations", "slipway/submitter"), ANA)
    assert "priorityClassName must be slipway-team" in inference.trial(wide)

    ben.json("ops", "approve", made["id"])
    place = ("--namespace=research", "tune")
    assert admin.json("workload", "wait", *place, expect=125)["reason"] == "TrialsFailed"
    answer = ana.json("workload", "why", *place)
    failure = answer["failure"]
    assert (failure["trial"], failure["params"]) == (1, {"lr": "it's $(bad)"}), answer
    printed = [it["line"] for it in ana.json("workload", "logs", *place) if "rate" in it["line"]]
    assert printed == ["rate 0.5", "rate it's $(bad)"]
    first, second = (admin.get("jobset", f"tune-t{n}", "-nresearch") for n in range(2))
    ended = first["status"]["conditions"][-1]["lastTransitionTime"]
    assert ended <= second["metadata"]["creationTimestamp"]
    ana.json("workload", "delete", *place)
    eventually(lambda: "tune" not in admin.kubectl("get", "jobsets", "-nresearch"))
