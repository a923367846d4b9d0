"""What can be decided from the command line alone."""

import json

import pytest

PLACE = ["--project", "local", "--zone", "us-east5-a", "--cluster", "demo"]
CLUSTER = ["cluster", "create", *PLACE, "--tpu-type", "v5p-16", "--spot"]
SUBMIT = ["workload", "create", "--workload", "w", "--tpu-type", "v5p-16", "--command", "true"]
WORKLOAD = [*SUBMIT, *PLACE]


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        ([*CLUSTER, "--tpu-type", "v5p-17"], "the nearest names are v5p-16,"),
        (["devices", "v5litepd-16"], "v5litepod-16"),
        ([*CLUSTER, "--tpu-type", "l4-1"], "use --device-type"),
        ([*CLUSTER, "--tpu-type", "v3-8"], "no Spot"),
        ([*CLUSTER, "--on-demand"], "cannot use --spot with --on-demand"),
        ([*CLUSTER, "--cluster", "My_Cluster"], "only lower-case letters"),
        ([*CLUSTER, "--cluster", "a" * 36, "--dry-run", "--offline"], "shorten it by 1"),
        ([*CLUSTER, "--zone", "us-east5"], "is not a zone"),
        ([*CLUSTER, "--project", "a/../b"], "not a project ID"),
        ([*CLUSTER, "--num-slices", "0"], "from 1 to 1000"),
        ([*CLUSTER, "--num-slices", "1e3"], "from 1 to 1000"),
        ([*CLUSTER, "--num-slice", "2"], "the nearest is --num-slices"),
        ([*CLUSTER, "--offline"], "add --dry-run"),
        ([*WORKLOAD, "--workload", "w" * 41], "the limit is 40"),
        ([*WORKLOAD, "--workload", "w" * 40, "--tpu-type=v5p-8192", "--num-slices=999"], "is 38"),
        ([*WORKLOAD, "--workload", "1st"], "starts with a digit"),
        ([*WORKLOAD, "--priority", "hihg"], "the nearest is high"),
        ([*WORKLOAD, "--command="], "nothing to run"),
        ([*WORKLOAD, "--command", "echo \udcff"], "not UTF-8"),
        ([*WORKLOAD, "--command", "python", "train.py"], "put quotes round"),
        ([*WORKLOAD, "--env", "NO_VALUE"], "NAME=VALUE"),
        ([*WORKLOAD, "--restart-on-exit-codes", "0"], "from 1 to 255"),
        ([*WORKLOAD, "--script-dir", "missing"], "not a folder"),
        ([*WORKLOAD, "--docker-image", "x", "--script-dir", "."], "exclude each other"),
        ([*WORKLOAD, "--docker-image", "Not An Image"], "not an image name"),
        ([*WORKLOAD, "--context", "other"], "exclude each other"),
        (["workload", "logs", "../secrets", *PLACE], "not a valid workload name"),
        (["workload", "list", *PLACE, "--timeout", "5"], "--wait-for-job-completion"),
        (["workload", "lgos"], "slipway workload logs"),
        (["workload", "delete", "a", "b", *PLACE], 'cannot place the word "b"'),
        (["workload", "delete", "a", "--workload", "b", *PLACE], "give only one"),
        (["--project", "local", "cluster", "list"], "flags come after"),
        (["cluster", "list", "--project", "local", "--zone", "us"], "not a zone or a region"),
    ],
)
def test_bad_usage_is_refused_before_anything_starts(slipway, words, hint):
    assert hint in slipway.error(*words, expect=2)
    assert not (slipway.folder / "slipway").exists()


@pytest.mark.parametrize("words", [[], ["cluster"], ["workload", "--help"]])
def test_a_group_alone_prints_its_commands(slipway, words):
    assert f"  {words[0] if words else 'cluster'} create" in slipway(*words).stdout


def container_of(steps):
    job = steps[-1]["object"]["spec"]["replicatedJobs"][0]
    return job["template"]["spec"]["template"]["spec"]["containers"][0]


@pytest.mark.parametrize(
    "command", ["[ -f a,b ]", "[[aabb]]", "[[ a ]]", "--flag=", "--env=", "-x", "{}", '"a" \\\n# b']
)
def test_a_value_is_taken_as_typed_in_either_spelling(slipway, command):
    for spelling in (["--command", command], [f"--command={command}"]):
        assert container_of(slipway.offline_steps(*SUBMIT, *spelling))["command"][-1] == command


def test_an_offline_plan_gives_reasons_shows_unknowns_and_masks_secrets(slipway):
    variables = ["HF_TOKEN=hunter2", "DB=postgres://me:hunter2@host", "TOKENIZER=gs://b/t5@1"]
    steps = slipway.offline_steps(*SUBMIT, *(f"--env={variable}" for variable in variables))
    assert [step["action"] for step in steps] == ["push", "create"]
    assert all("unknown" in step["reason"] for step in steps)
    assert container_of(steps)["image"] == "gcr.io/p/tester-runner@<unknown>"
    values = [variable["value"] for variable in container_of(steps)["env"]]
    assert values == ["<masked>", "<masked>", "gs://b/t5@1"]
    assert "hunter2" not in json.dumps(steps)


def test_offline_with_the_sandboxs_project_starts_nothing(slipway):
    for words in (CLUSTER, WORKLOAD, ["cluster", "delete", *PLACE], ["workload", "delete", *PLACE]):
        assert "unknown" in slipway(*words, "--dry-run", "--offline").stdout
    assert not (slipway.folder / "slipway").exists()


def test_offline_does_not_read_the_kubeconfig(slipway):
    words = [*SUBMIT, "--docker-image=x", "--context=absent", "--dry-run", "--offline"]
    assert slipway.json(*words)["steps"][0]["object"]["metadata"]["namespace"] == "<unknown>"


def test_a_target_comes_from_the_flag_then_the_variable_then_the_config_then_gcloud(slipway):
    def project(*flags):
        words = ["cluster", "delete", "--cluster", "c", "--dry-run", "--offline", *flags]
        return slipway.json(*words)["steps"][0]["request"]["path"].split("/")[2]

    slipway.env["CLOUDSDK_CORE_PROJECT"] = "from-gcloud"
    assert project() == "from-gcloud"
    config = slipway.folder / "slipway" / "config" / "config.json"
    config.parent.mkdir(parents=True)
    config.write_text('{"version": 1, "project": "saved", "zone": "us-east5-a", "cluster": "demo"}')
    assert project() == "saved"
    slipway.env["SLIPWAY_PROJECT"] = "from-variable"
    assert project() == "from-variable"
    assert project("--project", "from-flag") == "from-flag"
    assert "no cluster" in slipway.error("cluster", "delete", "--dry-run", "--offline")

    config.write_text('{"version": 2}')
    assert "upgrade slipway" in slipway.error("cluster", "delete", "--dry-run", "--offline")
