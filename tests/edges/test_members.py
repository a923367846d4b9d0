"""Finding a team's run without --namespace, and the input of `secret set`."""

import base64
import json

import pytest

from harness.fleet import Fleet
from harness.terminal import Terminal
from harness.workloads import ScriptedCluster

HERE = "--context=scripted"


@pytest.fixture
def fleet(slipway):
    """Its user, Ana, is a member of the queue `vision`, and at first an admin too."""
    with Fleet() as cluster:
        cluster.queue("multislice-queue", 8, 0)
        cluster.queue("vision", 8, 0, members=["user:ana"])
        cluster.queue("audio", 8, 0, members=["user:ben"])
        cluster.run("train", 2, queue="vision")
        slipway.env |= cluster.context(slipway.folder)["env"]
        yield cluster


@pytest.mark.parametrize("private", [None, "vision"], ids=["admin", "member"])
@pytest.mark.parametrize(
    "words",
    ["ops get train", "ops get", "workload why train", "workload delete train --dry-run"],
)
def test_more_queues_cost_no_more_requests(slipway, fleet, private, words):
    def requests():
        fleet.requests.clear()
        assert "vision" in json.dumps(slipway.json(*words.split(), HERE))
        return len(fleet.requests)

    fleet.private = private
    # The first search leaves a guess for the later ones.
    requests()
    few = requests()
    for number in range(18):
        fleet.queue(f"team{number}", 8, 0, members=["user:ben"])
        fleet.run(f"other{number}", 2, queue=f"team{number}", user="ben")
    assert requests() == few


def test_the_inspector_finds_a_teams_run(slipway, fleet):
    with slipway.start(
        "inspector", "train", HERE, "--print-to-terminal", env={"TMPDIR": str(slipway.folder)}
    ) as process:
        report, said = process.communicate()
    assert 'Workload "train" is in namespace "vision"' in said
    assert 'name: "jobset-train"' in report


def test_a_right_that_no_queue_records_is_found_too(slipway, fleet):
    fleet.run("mix", 2, queue="audio", user="ben")
    fleet.private = "audio"
    assert slipway.json("workload", "describe", "mix", HERE)["namespace"] == "audio"
    assert slipway.json("ops", "get", "mix", HERE)["namespace"] == "audio"
    assert [run["name"] for run in slipway.json("ops", "ls", HERE)] == ["mix"]
    assert [run["name"] for run in slipway.json("workload", "list", "-A", HERE)] == ["mix"]


def test_an_ambiguous_name_is_refused_and_nothing_is_changed(slipway, fleet):
    fleet.run("train", 2, queue="audio", user="ben")
    for verb in ("why", "logs", "wait", "delete", "suspend"):
        said = slipway.error("workload", verb, "train", HERE, expect=2)
        assert '"audio", "vision" | add --namespace' in said
    assert "several runs" in slipway.error("ops", "stop", "train", "-y", HERE, expect=2)
    assert slipway.json("workload", "why", "train", "--namespace=audio", HERE)["submitter"] == "ben"

    fleet.run("train", 2, user="ben")
    assert slipway.json("workload", "why", "train", HERE)["namespace"] == "default"
    assert "several" in slipway.error("workload", "delete", "train", HERE, expect=2)
    fleet.run("mix", 2, queue="audio", user="ben")
    assert "add --namespace audio" in slipway.error("workload", "delete", "mix", HERE)
    assert not [it for it in fleet.requests if it.method in ("DELETE", "PATCH")]


def test_a_list_shows_what_the_user_may_read(slipway, fleet):
    def listed(*flags):
        runs = slipway.json("workload", "list", *flags, HERE)
        return sorted(f"{run['namespace']}/{run['name']}" for run in runs)

    fleet.run("train", 2, queue="audio", user="ben")
    fleet.run("plain", 2)
    assert listed() == ["default/plain"]
    assert listed("-A") == ["audio/train", "default/plain", "vision/train"]
    assert listed("-A", "--mine") == ["default/plain", "vision/train"]
    assert slipway("workload", "list", "-A", HERE).stdout.startswith("Namespace   Jobset Name")
    assert "exclude each other" in slipway.error(
        "workload", "list", "-A", "--namespace=a", HERE, expect=2
    )
    fleet.private = "vision"
    assert listed() == listed("-A") == ["vision/train"]
    assert "none of your queues has it" in slipway.error("workload", "why", "plain", HERE)


@pytest.mark.parametrize("private", [None, "vision"], ids=["admin", "member"])
def test_a_watch_of_all_namespaces_sees_a_teams_new_run(slipway, fleet, private):
    fleet.private = private
    with slipway.start("workload", "list", "-A", "--watch", "-o", "json", HERE) as process:
        try:
            assert json.loads(process.stdout.readline())["name"] == "train"
            fleet.run("later", 2, queue="vision")
            assert any(json.loads(line)["name"] == "later" for line in process.stdout)
        finally:
            process.kill()


def test_a_queue_lists_only_the_connections_that_it_may_use(slipway, fleet):
    documents = [
        {"name": "hub", "kind": "custom"},
        {"name": "disk", "kind": "host_path", "schema": {"hostPath": "/a", "mountPath": "/a"}},
    ]
    data = {it["name"]: json.dumps({"format": 1, "document": it}) for it in documents}
    fleet.put("ConfigMap", {"name": "slipway-connections", "namespace": "vision"}, data=data)
    for name, is_everybodys in [("shared", True), ("ours", False), ("theirs", False)]:
        spec = {"auto_mount": is_everybodys, "mount_point": f"/{name}", "type": "gcsfuse"}
        fleet.put("Storage", {"name": name}, spec=spec)
    fleet.private, fleet.public = "vision", {"clusterqueues", "storages"}

    def listed(*flags, **settings):
        fleet.queue("vision", 8, 0, members=["user:ana"], storages=["ours"], **settings)
        return [it["name"] for it in slipway.json("connection", "list", *flags, HERE)]

    for flags in ((), ("--queue=vision",), ("--namespace=vision",)):
        assert listed(*flags) == ["hub", "ours", "shared"]
    assert listed(privileged=True) == ["disk", "hub", "ours", "shared"]


def test_a_queue_may_name_the_cluster_that_the_context_reaches(slipway, fleet):
    file = slipway.folder / "job.yaml"
    file.write_text("{kind: component, run: {kind: job, container: {image: i, command: [a]}}}")
    fleet.put("ConfigMap", {"name": "demo-resources-configmap", "namespace": "default"})
    for cluster in ("demo", "scripted"):
        slipway("check", "-f", file, "-q", f"{cluster}/vision", HERE)
    said = slipway.error("run", "-f", file, "-q", "other/vision", HERE, expect=2)
    assert "the queue is in cluster other" in said


@pytest.fixture
def cluster(slipway):
    with ScriptedCluster([]) as server:
        slipway.env |= server.context(slipway.folder)["env"]
        yield server


def stored(cluster):
    posts = [it for it in cluster.requests if it.method == "POST" and it.path.endswith("/secrets")]
    return [{key: base64.b64decode(text) for key, text in it.json["data"].items()} for it in posts]


def test_a_value_comes_from_stdin_or_files_and_is_never_shown(slipway, cluster):
    file = slipway.folder / "key.bin"
    file.write_bytes(b"\0\xff\n")
    words = ("secret", "set", "hub", HERE, "--verbose", "-o", "json")
    for flags in (["--dry-run"], []):
        result = slipway(*words, *flags, stdin="open-sesame\n")
        for form in ("open-sesame", base64.b64encode(b"open-sesame").decode()):
            assert form not in result.stdout + result.stderr
    slipway(*words, f"--from-file=a={file}", f"--from-file={file}")
    assert stored(cluster) == [{"value": b"open-sesame"}, {"a": b"\0\xff\n", "value": b"\0\xff\n"}]

    assert "stdin is empty" in slipway.error(*words[:4], expect=2)
    assert "two files" in slipway.error(*words[:4], f"-f={file}", f"-f={file}", expect=2)
    assert "not a valid secret name" in slipway.error("secret", "set", "Hub", HERE, expect=2)
    assert "was not found" in slipway.error("secret", "delete", "hub", HERE, "--force")


@pytest.mark.parametrize(
    ("typed", "code", "values"),
    [("sesame\n", 0, [{"value": b"sesame"}]), ("sesame\nmore\n", 2, []), ("sesame\x03", 130, [])],
)
def test_a_typed_value_is_hidden_and_must_be_one_line(slipway, cluster, typed, code, values):
    with Terminal([*slipway.program, "secret", "set", "hub", HERE], slipway.env) as terminal:
        terminal.await_text("press Enter")
        terminal.type(typed)
        assert terminal.process.wait(60) == code
        assert terminal.is_as_it_was()
        assert b"sesame" not in terminal.screen
    assert stored(cluster) == values
