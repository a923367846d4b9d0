"""A team's storage, buckets and Secrets, and taking them away."""

import base64
import json

import pytest

from harness.cli import eventually
from harness.teams import (
    ANA_AS_MEMBER,
    CLUSTER,
    DRY,
    TPUS,
    Person,
    await_run,
    chips,
    create,
    planned,
    team,
    write,
)


def roles_on(admin, bucket, account):
    """The roles that the last policy written to the bucket gives NAMESPACE/sa/NAME."""
    calls = [it for it in admin.google_changes() if it["path"].endswith(f"/b/{bucket}/iam")]
    return {
        binding["role"].removeprefix("roles/storage.object")
        for binding in calls[-1]["request"]["bindings"]
        if any(member.endswith("/ns/" + account) for member in binding["members"])
    }


def test_storage_and_buckets_that_are_taken_away_are_gone(admin):
    for name in ("vault", "spare"):
        admin(
            "storage",
            "create",
            name,
            "--type=gcsfuse",
            f"--mount-point=/{name}",
            "--auto-mount=false",
        )
    update = ("queue", "update", "giver")

    def claims():
        return [it["metadata"]["name"] for it in admin.get("pvc", "-ngiver")["items"]]

    def roles(bucket="vault", account="giver"):
        return roles_on(admin, bucket, f"giver/sa/{account}")

    with team(admin, "giver", "--quota=v5p-16=1", "--storage=vault") as ana:
        writes = create("writes", "giver", "touch /vault/a", *TPUS, "--storage=vault")
        ana.json(*writes)
        await_run(ana, "writes", status="Succeeded")
        assert (claims(), roles()) == (["vault-pvc"], {"User"})

        admin(*update, "--storage=")
        assert (claims(), roles()) == ([], set())
        assert "vault-pv.giver" not in admin.kubectl("get", "pv")
        for who in (ana, admin):
            assert 'queue "giver" does not have it' in who.error(*writes, "--force")
            assert "no longer has the storage" in who.error("ops", "restart", "writes", "-y")
        mounts = create("mounts", "giver", "true", *TPUS, "--mount=gs://vault:/v:rw")
        assert "--bucket vault:rw" in admin.error(*mounts)
        assert roles() == set()

        admin(*update, "--storage=vault", "--bucket=vault")
        ana.json(*create("holds", "giver", "sleep 600", *TPUS, "--storage=vault"))
        await_run(ana, "holds", status="Running")
        assert "giver/holds" in admin(*update, "--storage=", expect=1).stderr
        admin(*update, "--storage=", "--force")
        assert roles() == {"Viewer"}
        ana.json("ops", "stop", "holds", "-y")
        # The next update can let the claim go only once no pod that runs has it.
        eventually(lambda: "holds" not in admin.kubectl("get", "pods", "-ngiver"))

        admin(*update, "--bucket=vault:rw", "--storage=spare", "--force")
        twin = ("twin", "--namespace=giver", "--service-account=giver", "--borrow=v5p-16=1")
        admin("queue", "create", *twin, "--bucket=vault", "--storage=spare")
        admin(*update, "--bucket=", "--storage=", "--force")
        assert (roles(), roles("spare")) == ({"Viewer"}, {"User"})
        assert "spare-pvc" in claims()
        admin("queue", "update", "twin", "--service-account=other", "--force")
        assert (roles(), roles("spare"), roles("spare", "other")) == (set(), set(), {"User"})
        admin("storage", "detach", "spare")
        admin("queue", "delete", "twin", "--force")
        assert (roles("vault", "other"), roles("spare", "other")) == (set(), set())

        admin("queue", "update", "giver", "--member=ben@a.example")
        eventually(lambda: "forbidden" in ana.refusal("get", "jobsets"))
        admin(*update, ANA_AS_MEMBER, "--storage=vault")
        entry = "  - {name: giver, quota: {v5p-16: 1}}\n"
        admin("cluster", "create", "-f", write(admin, "less.yaml", CLUSTER + entry), "--force")
        assert "vault-pvc" not in claims()
        assert roles() == set()
        eventually(lambda: "forbidden" in ana.refusal("get", "jobsets"))


def test_the_queues_record_decides_which_buckets_a_member_may_mount(admin):
    admin("storage", "create", "ledger", "--type=gcsfuse", "--mount-point=/l", "--auto-mount=false")
    update = ("queue", "update", "reader")
    reads = create("reads", "reader", "true", *TPUS, "--mount=gs://ledger:/r")
    with team(admin, "reader", "--borrow=v5p-16=1", "--bucket=ledger") as ana:
        assert "--bucket ledger,ledger:rw" in ana.error(*reads, "--mount=gs://ledger:/w:rw")
        ana.json(*reads)
        ana.json("ops", "stop", "reads", "-y")
        assert "cannot use bucket legder | it does not exist" in admin.error(
            *update, "--bucket=ledger,legder"
        )
        admin(*update, "--bucket=", "--force")
        for words in (reads, ("ops", "restart", "reads", "-y")):
            assert "cannot mount bucket ledger" in ana.error(*words)
        admin(*update, "--storage=ledger")
        assert ana.json(*reads, "--dry-run")["steps"]
    admin("storage", "detach", "ledger")


def test_quota_on_a_pool_without_workload_identity_needs_consent(admin, request):
    pool = ("--group=bare", "--device-type=l4-2", "--num-nodes=1", "--spot")
    exposed = "--custom-nodepool-arguments=--workload-metadata=GCE_METADATA"
    admin("cluster", "create", "--add", *pool, exposed)
    request.addfinalizer(lambda: admin("cluster", "release", "--group=bare", "--force"))
    make = ("queue", "create", "exposed", "--quota=l4-2=1")
    file = write(admin, "exposed.yaml", CLUSTER + "  - {name: exposed, borrow: {l4-1: 1}}\n")
    for words in (make, (*make, "--context", admin.context), ("cluster", "create", "-f", file)):
        steps = admin.json(*words, "--dry-run")["steps"]
        (step,) = (it for it in steps if it["needs_consent"])
        assert step["id"] == "clusterqueue/exposed"
        for part in ("bare-np-0", "node's Google account", "--enable-workload-identity"):
            assert part in step["reason"]

    assert "you did not agree" in admin.error(*make, stdin="n\n")
    assert "exposed" not in chips(admin)
    admin(*make, "--force")
    request.addfinalizer(lambda: admin("queue", "delete", "exposed", "--force"))
    assert chips(admin)["exposed"] == {"nvidia.com/gpu": 2}
    update = ("queue", "update", "exposed")
    assert "node's Google account" in admin(*update, "--description=no more quota").stderr
    assert "you did not agree" in admin.error(*update, "--borrow=l4-1=1", stdin="n\n")


def test_a_team_follows_its_storage_and_loses_an_auto_mounted_one_too(admin):
    bucket = ("common", "--type=gcsfuse", "--mount-point=/common")
    update = ("queue", "update", "follower")
    revoke = "revoke/follower/roles/storage.object{} on bucket common"

    def phases_of_claims():
        return {claim["status"]["phase"] for claim in admin.get("pvc", "-A")["items"]}

    def previewed(*words):
        """Runs the storage command, checks it against its dry run, and gives the steps' ids."""
        # Binding changes a claim. A step that meets such a change is planned again, and done later.
        eventually(lambda: phases_of_claims() <= {"Bound"})
        shown = [step["id"] for step in admin.json("storage", *words, "--dry-run")["steps"]]
        assert [step["id"] for step in admin.json("storage", *words)["steps"]] == shown
        return shown

    def roles():
        return roles_on(admin, "common", "follower/sa/follower")

    with team(admin, "follower", "--borrow=v5p-16=1") as ana:

        def mounts_it():
            return "/common" in json.dumps(ana.json(*create("w", "follower", "true", *DRY)))

        assert "follower/storage/grant/common/write" in previewed("create", *bucket)
        assert (mounts_it(), roles()) == (True, {"User"})
        assert revoke.format("User") in previewed("attach", *bucket, "--readonly=true")
        assert roles() == {"Viewer"}
        admin(*update, "--storage=common")
        admin(*update, "--storage=")
        assert (mounts_it(), roles()) == (False, set())
        admin(*update, "--storage=common")
        assert (mounts_it(), roles()) == (True, {"Viewer"})
        # A queue that 36ab6cb made has no note of its buckets.
        admin.kubectl("annotate", "localqueues", "--all", "-n=follower", "slipway/storage-buckets-")
        assert revoke.format("Viewer") in previewed("detach", "common")
        assert roles() == set()
        admin(*update, "--description=its storage has gone")


def test_a_connection_that_is_taken_away_takes_its_secret_and_bucket(admin):
    admin(
        "storage", "create", "shelved", "--type=gcsfuse", "--mount-point=/s", "--auto-mount=false"
    )
    both = """
      - {name: key, kind: custom, secret: {name: key}}
      - {name: files, kind: gcs, schema: {bucket: "gs://shelved/a", mountPath: /files}}
    """
    store = ("connection", "create", "-f", write(admin, "both.yaml", both), "-q", "linked")
    with team(admin, "linked", "--quota=v5p-16=1") as ana:
        admin.kubectl("create", "secret", "generic", "key", "-nlinked", "--from-literal=KEY=1")
        admin(*store)
        admin(*create("keyed", "linked", "true", *TPUS, "--connection=key,files"))
        assert roles_on(admin, "shelved", "linked/sa/linked") == {"User"}
        words = create("second", "linked", "true", *TPUS)
        job_set = planned(ana, "jobset", *words, "--connection=key")
        assert ana.trial(job_set) == ""

        for name in ("key", "files"):
            admin("connection", "delete", name, "-q", "linked")
        assert roles_on(admin, "shelved", "linked/sa/linked") == set()
        assert "was taken away" in ana.trial(job_set)
        for flag in ("--secret-env=KEY=key:KEY", "--secret-files=key:/key"):
            assert "was taken away" in ana.error(*words, flag)
        assert "no longer has the connection" in admin.error("ops", "restart", "keyed", "-y")
        assert "only a cluster administrator" in ana.error(*store)
        admin(*store)
        assert ana.trial(job_set) == ""


def test_a_member_needs_neither_a_namespace_nor_kubectl(admin):
    def run(who, *words, **options):
        return admin(*words, "--context", admin.context, env=who.env, **options)

    def value_of(name):
        return base64.b64decode(admin.get(f"secret/{name}", "-ncosy")["data"]["value"])

    admin("storage", "create", "cosy", "--type=gcsfuse", "--mount-point=/c", "--auto-mount=false")
    members = "--member=serviceaccount:people/cy,serviceaccount:people/di"
    admin("queue", "create", "cosy", "--borrow=v5p-16=1", "--storage=cosy", members)
    cy, di = Person(admin, "cy", "cosy"), Person(admin, "di", "cosy")
    admin("secret", "set", "teams", "-q", "cosy", stdin="not-for-members")
    admin("rate", "set", "v5p", "3600", "--capacity=spot")
    for value in ("first", "sesame\n"):
        run(cy, "secret", "set", "mine", stdin=value)
    assert value_of("mine") == b"sesame"
    assert di.json("secret", "list") == admin.json("secret", "list", "-q", "cosy")
    assert [it["name"] for it in di.json("secret", "list")] == ["mine", "teams"]

    for name in ("mine", "teams"):
        assert (
            "only the member who set" in run(di, "secret", "set", name, stdin="x", expect=1).stderr
        )
        assert "only the member who set" in di.error("secret", "delete", name, "--force")
        assert "Forbidden" in cy.refusal("get", "secret", name)
        assert "Forbidden" in cy.patch(f"secret/{name}", {})
    notes = {"slipway/owner": "system:serviceaccount:people:cy"}
    notes["kubernetes.io/service-account.name"] = "xpk-sa"
    token = {"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/service-account-token"}
    assert "must be a plain one" in cy.trial(
        token | {"metadata": {"name": "t", "annotations": notes}}
    )
    assert value_of("teams") == b"not-for-members"
    frozen = run(Person(admin, "ana"), "secret", "set", "s", "-q", "research", stdin="x", expect=1)
    assert "queue without approvers" in frozen.stderr

    flags = ("--tpu-type=v5p-16", "--secret-env=KEY=mine:value", "--storage=cosy")
    assert "bucket" not in run(cy, *create("snug", "cosy", 'echo "${#KEY} letters"', *flags)).stderr
    assert cy.json("workload", "wait", "snug")["namespace"] == "cosy"
    assert "6 letters" in run(di, "workload", "logs", "snug").stdout
    assert [it["name"] for it in cy.json("workload", "list", "-A")] == ["snug"]
    cost = cy.json("workload", "describe", "snug")["cost"]
    assert cost["cost"] == pytest.approx(cost["chip_hours"] * 3600)
    assert {it["source"] for it in cost["items"]} <= {"own"}
    refusal = cy.error(*create("x", "multislice-queue", "true", "--tpu-type=v5p-16"))
    assert "--queue" in refusal
    assert "roles/" not in refusal
    assert "(HTTP 403)" in cy.error("rate", "set", "v5p", "0")
    (row,) = admin.json("quota", "v5p-16", "--zone=us-east5-a")
    assert {it["chip_hour"] for it in row["offers"] if it["capacity"] == "spot"} == {3600}

    assert "add --namespace cosy" in admin.error("workload", "delete", "snug")
    cy.json("workload", "delete", "snug")
    cy.json("secret", "delete", "mine", "--force")
    assert [it["name"] for it in cy.json("secret", "list")] == ["teams"]
    admin("rate", "delete", "v5p", "--capacity=spot")
    assert admin.json("rate", "list")["prices"] == []
    admin("queue", "delete", "cosy", "--force")
    admin("storage", "detach", "cosy")
