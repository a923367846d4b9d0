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
        ([*CLUSTER, "--zone", "us-east5", "--dry-run", "--offline"], "is not a zone"),
        ([*CLUSTER, "--project", "a/../b"], "not a project ID"),
        ([*CLUSTER, "--num-slices", "0"], "from 1 to 1000"),
        ([*CLUSTER, "--num-slices", "1e3"], "from 1 to 1000"),
        ([*CLUSTER, "--num_slices", "2"], "the nearest is --num-slices"),
        ([*CLUSTER, "--num", "2"], "could be --num-cubes, --num-nodes, --num-slices"),
        ([*CLUSTER, "--num-slices="], "from 1 to 1000"),
        ([*CLUSTER, "--num-slices"], "--num-slices has no value"),
        ([*CLUSTER, "--private=false"], "it is a switch"),
        ([*CLUSTER, "--num-slices=2--gke-version=1.35"], "put a space before --gke-version"),
        ([*CLUSTER, "--spot--private"], "put a space before --private"),
        ([*CLUSTER, " --private"], "any space after a \\"),
        ([*CLUSTER, "\N{EN DASH}private"], "type a flag's dashes as --"),
        ([*SUBMIT, "--workload=w--cluster=demo"], 'cannot read "w--cluster=demo"'),
        ([*SUBMIT, "--workload=w--cluster", "demo"], 'cannot read "w--cluster"'),
        ([*SUBMIT, "--command=KEY=x python a.py--cluster=demo"], 'read "a.py--cluster=demo"'),
        ([*WORKLOAD, "--command", "--dry-run"], "the next word is the flag --dry-run"),
        ([*WORKLOAD, "--sa", "me"], "write --service-account"),
        ([*WORKLOAD, "--sa=me"], "write --service-account"),
        ([*WORKLOAD, "--run-name=r"], "name the run with --workload"),
        ([*WORKLOAD, "--enable-ops-agent"], "no such flag either"),
        ([*WORKLOAD, "--enable-tpu-autolock"], "no such flag either"),
        ([*WORKLOAD, "--remote-python-sidecar-image=i"], "--colocated-python-sidecar-image"),
        ([*WORKLOAD, "--sub-slicing-topology=2x4"], "smaller shape in --tpu-type"),
        ([*WORKLOAD, "--kind-cluster"], "--project local"),
        (["shell", "stop"], "slipway workload create"),
        (["run", "train.sh", *PLACE], "slipway workload logs"),
        (["batch", "train.sh"], "slipway workload create"),
        (["deploy", "blueprint.yaml"], "slipway cluster create"),
        (["destroy", "folder"], "slipway cluster delete"),
        (["job", "gke-template-extract", "--overwrite"], "job submit -o FILE"),
        (["job", "cancel", *PLACE, "--force"], "--workload is missing"),
        (["config", "set", "projct-id", "p"], "the nearest is project-id"),
        (["config", "set", "project-id", "My Project"], "not a project ID"),
        (["config", "set", "zone"], "--value is missing"),
        (["info", *PLACE, "--clusterqueue", "--localqueue"], "exclude each other"),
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
        (["logs", "train"], "slipway workload logs"),
        (["workload", "cancel", "train"], "slipway workload delete"),
        (["login"], "application-default login"),
        (["workload", "create", "train"], "write --workload before it"),
        (["cluster", "delete", "demo"], "write --cluster before it"),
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
    "command",
    ["[ -f a,b ]", "[[aabb]]", "[[ a ]]", "--flag=", "--env a", "-x", "{}", '"a" \\\n# b'],
)
def test_a_value_is_taken_as_typed_in_either_spelling(slipway, command):
    for spelling in (["--command", command], [f"--command={command}"]):
        assert container_of(slipway.offline_steps(*SUBMIT, *spelling))["command"][-1] == command


def test_an_offline_plan_gives_reasons_shows_unknowns_and_masks_secrets(slipway):
    variables = ["HF_TOKEN=hunter2", "DB=postgres://me:hunter2@host", "TOKENIZER=gs://b/t5@1"]
    steps = slipway.offline_steps(*SUBMIT, *(f"--env={variable}" for variable in variables))
    assert [step["action"] for step in steps] == ["push", "deliver", "create", "create"]
    assert all("unknown" in step["reason"] for step in steps)
    assert container_of(steps)["image"] == "gcr.io/p/tester-runner@<unknown>"
    values = [it["value"] for it in container_of(steps)["env"] if "value" in it]
    assert values == ["<masked>", "postgres://<masked>@host", "gs://b/t5@1"]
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


def test_xpks_config_file_comes_last_and_config_set_before_gcloud(slipway):
    def path():
        words = ["cluster", "delete", "--dry-run", "--offline"]
        return slipway.json(*words)["steps"][0]["request"]["path"].split("/")[2::2]

    file = slipway.folder / "user" / ".config" / "xpk" / "config.yaml"
    file.parent.mkdir(parents=True)
    text = "version: v1\nconfigs:\n  project-id: old\n  zone: us-east5-a\n  cluster-name: theirs\n"
    file.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert path() == ["old", "us-east5", "theirs"]
    assert slipway("config", "get", "cluster-name").stdout == "theirs\n"

    slipway.env["CLOUDSDK_CORE_PROJECT"] = "gclouds"
    assert "no cluster" in slipway.error("cluster", "delete", "--dry-run", "--offline")
    slipway.env |= {"CLOUDSDK_CONTAINER_CLUSTER": "g", "CLOUDSDK_COMPUTE_ZONE": "us-west4-a"}
    assert path() == ["gclouds", "us-west4", "g"]

    slipway("config", "set", "zone", "europe-west4-b")
    assert path() == ["gclouds", "europe-west4", "g"]
    slipway("config", "--quiet", "set", "project-id", "mine")
    assert "no cluster" in slipway.error("cluster", "delete", "--dry-run", "--offline")
    slipway("config", "set", "cluster-name", "c")
    slipway("config", "--dry-run", "set", "cluster-name", "other")
    assert path() == ["mine", "europe-west4", "c"]
    assert slipway.json("config", "get", "project") == {"key": "project", "value": "mine"}
    slipway("config", "set", "zone", "")
    assert path() == ["mine", "us-west4", "c"]

    assert slipway.json("config", "get", "send-telemetry")["value"] is None
    assert "no effect" in slipway("config", "set", "send-telemetry", "false").stderr
    assert slipway("config", "get", "send-telemetry").stdout == "false\n"

    for broken in ("configs: [", "zone: us-east5-a", "configs:\n  zone: [a, b]"):
        file.write_text(broken)
        assert str(file) in slipway("config", "get", "zone", expect=1).stderr


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("--priority=low --priority high", "--priority high"),
        ("--prio=high -tgps 5 --max-r 2", "--priority=high -tgps=5 --max-restarts=2"),
        ("--env A=1 --env=B=x=y --env A=3", "--env A=3 --env B=x=y"),
        ("--restart-on-exit-codes= --project-number=", ""),
        ("--no-dry-run --no-quiet --no-skip-validation --no-dependency-auto-download", ""),
        ("--restart-on-user-code-failure", ""),
    ],
)
def test_argparses_habits_give_the_clean_lines_plan(slipway, typed, clean):
    steps = slipway.offline_steps(*SUBMIT, *typed.split())
    assert steps == slipway.offline_steps(*SUBMIT, *clean.split())


def test_raw_gcloud_flags_may_begin_with_dashes_or_a_space_or_be_empty(slipway):
    def steps(*words):
        return slipway.offline_steps("cluster", "create", "--tpu-type=v5p-16", "--spot", *words)

    flag = "--custom-cluster-arguments"
    clean = steps(f"{flag}=--network=n")
    assert clean != steps()
    assert steps(flag, "--network=n") == steps(flag, " --network n") == clean
    assert steps(f"{flag}=--subnetwork=s", f"{flag}=--network=n") == clean
    assert steps(f"{flag}=--network=n", flag, "", "--reservation=", "--gke-version=") == steps()


def test_a_later_no_form_undoes_a_switch(slipway):
    words = [*WORKLOAD, "--offline", "--dry-run", "--no-dry-run"]
    assert "add --dry-run" in slipway.error(*words, expect=2)


def test_what_does_nothing_or_was_abbreviated_is_said(slipway):
    words = [*WORKLOAD, "--restart-on-user-code-failure", "--skip-v", "--dry-run", "--offline"]
    notes = slipway(*words).stderr
    assert "--restart-on-user-code-failure has no effect" in notes
    assert "--skip-v is taken as --skip-validation" in notes
