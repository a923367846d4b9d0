"""What --notify and the destination commands refuse, and that no output has a webhook's address."""

import base64
import json

import pytest

from harness.workloads import job_set_in

OFFLINE = ("--project=p", "--zone=us-central1-a", "--cluster=c", "--dry-run", "--offline")
ADDRESS = "https://hooks.example.com/hush"
SLICE = ("--workload=w", "--tpu-type=v5p-16", "--docker-image=x", "--command=true")
JOB = ("--name=w", "--compute-type=v5p-16", "--image=x", "--command=true")
TEAM = ("queue", "create", "team", "--quota=v5p-16=1")


def is_secret_in(result):
    text = result.stdout + result.stderr
    return "hush" not in text and base64.b64encode(ADDRESS.encode()).decode() not in text


@pytest.fixture
def polyaxonfile(slipway):
    def write(kind):
        run = f"{{kind: {kind}, ports: [80], container: {{image: x, command: [x]}}}}"
        text = f"version: 1.1\nkind: component\nname: w\nrun: {run}\n"
        path = slipway.folder / "user" / "w.yaml"
        path.write_text(text if kind == "service" else text.replace("ports: [80], ", ""))
        return path

    return write


@pytest.mark.parametrize(
    "words",
    [
        ("workload", "create", *SLICE),
        ("workload", "create-pathways", *SLICE),
        ("job", "submit", *JOB),
        ("run", "-f", "w.yaml"),
    ],
)
def test_every_front_end_names_its_destinations_and_stores_an_address(slipway, polyaxonfile, words):
    polyaxonfile("job")
    flags = ("--notify=one,two", f"--notify={ADDRESS}")
    steps = json.loads(slipway(*words, *flags, *OFFLINE, "--output=json").stdout)["steps"]
    *named, stored = job_set_in(steps)["metadata"]["annotations"]["slipway/notify"].split(",")
    assert named == ["one", "two"]
    assert {f"address/{stored}", f"destination/{stored}"} <= {step["id"] for step in steps}
    for form in ("text", "json"):
        assert is_secret_in(slipway(*words, *flags, *OFFLINE, "--output", form))


def test_a_queue_keeps_the_name_of_an_address(slipway):
    result = slipway(*TEAM, f"--notify={ADDRESS}", *OFFLINE, "-o", "json")
    assert is_secret_in(result)
    assert r"\"notify\":[\"webhook-" in result.stdout
    # Queues that were stored before there were notices must not seem to have changed.
    assert "notify" not in slipway(*TEAM, *OFFLINE, "-o", "json").stdout


@pytest.mark.parametrize(
    ("words", "stdin", "message"),
    [
        (("workload", "create", *SLICE, "--notify="), "", "it is empty"),
        (("workload", "create", *SLICE, "--notify=Alerts"), "", "destination"),
        (("workload", "create", *SLICE, "--notify=http://example.com/hush"), "", "unencrypted"),
        ((*TEAM, "--notify=example.com/hush"), "", "does not start with https"),
        (("destination", "create", "a"), "", "it is empty"),
        (("destination", "create", "a"), "http://127.0.0.1:1/hush", "cannot reach this machine"),
        (("destination", "create", ADDRESS), ADDRESS, "address is a secret"),
        (("destination", "create", "a", "--file", ADDRESS), "", "not a file"),
        (("destination", "create", "a", "--queue=b", "--all-queues"), ADDRESS, "--all-queues"),
        (("destination", "update", "a"), "", "nothing to update"),
    ],
)
def test_bad_input(slipway, words, stdin, message):
    error = slipway.error(*words, *OFFLINE, stdin=stdin, expect=2)
    assert message in error
    assert "hush" not in error


def test_a_service_has_no_end_to_tell_of(slipway, polyaxonfile):
    words = ("run", "-f", polyaxonfile("service"), "--notify=a", *OFFLINE)
    assert "a service" in slipway.error(*words, expect=2)


def test_a_clusters_file_takes_names_but_no_address(slipway, tmp_path):
    def create(notify, **options):
        queue = f"{{name: a, quota: v5p-16=1, notify: [{notify}]}}"
        (tmp_path / "c.yaml").write_text(f"tpu-type: v5p-16\nspot: true\nqueues: [{queue}]\n")
        return slipway(
            "cluster", "create", "-f", tmp_path / "c.yaml", *OFFLINE, "-o", "json", **options
        )

    assert r"\"notify\":[\"one\",\"two\"]" in create("one, two").stdout
    refused = create(f"'{ADDRESS}'", expect=2)
    assert "destination create" in refused.stderr
    assert is_secret_in(refused)
