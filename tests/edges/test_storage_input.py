"""Flags and manifests of the storage commands, as people get them right and wrong."""

import pytest

PLACE = ("--project=p", "--zone=us-central1-a", "--cluster=c", "--dry-run", "--offline")
VOLUME = """\
apiVersion: v1
kind: PersistentVolume
metadata:
  name: mine
spec:
  accessModes: [ReadWriteMany]
  capacity: {storage: 5Gi}
  csi: {driver: gcsfuse.csi.storage.gke.io, volumeHandle: my-bucket}
"""
CLAIM = """\
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: my-claim
spec:
  volumeName: mine
"""
MANIFEST = f"{VOLUME}---\n{CLAIM}"


def attach_words(slipway, content):
    file = slipway.folder / "manifest.yaml"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return ("storage", "attach", "data", "--type=gcsfuse", "--mount-point=/d", f"--manifest={file}")


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("attach d1 --type=gcsfuse --readonly=ture", "neither true nor false"),
        ("attach d1 --type=gcsfuse --auto-mount=1", "neither true nor false"),
        ("attach Data --type=gcsfuse", "not a valid storage name"),
        ("attach d1 --type=gcsfuse --bucket=gs://bucket/folder", "only-dir"),
        ("attach d1 --type=pd --instance=../x", "not a valid disk name"),
        ("attach d1 --type=pd --mount-point=data", "a folder below /"),
        ("attach d1 --type=pd --mount-point=/", "a folder below /"),
        ("attach d1 --type=pd --access-mode=ReadOnlyMany", "--readonly"),
        ("create d1 --type=gcpfilestore", "--size is missing"),
        ("create d1 --type=gcpfilestore --size=1Pi", "whole number of GiB"),
        ("create d1 --type=gcpfilestore --size=1Ti --vol=my-share", "underscores"),
        ("create d1 --type=parallelstore --size=13000", "steps of 4000"),
        ("create d1 --type=lustre --size=18000", "--throughput is missing"),
        ("create d1 --type=lustre --size=18000 --throughput=125 --vol=muchtoolong", "at most 8"),
        ("create d1 --type=pd --size=10", "--disk-type is missing"),
    ],
)
def test_bad_flags_are_refused_before_any_request(slipway, flags, complaint):
    verb, *rest = flags.split()
    assert complaint in slipway.error("storage", verb, "--mount-point=/d", *rest, *PLACE, expect=2)


def test_a_flag_of_another_type_is_named_as_having_no_effect(slipway):
    words = ("storage", "attach", "data", "--type=pd", "--mount-point=/d", *PLACE)
    result = slipway(*words, "--bucket=other", "--size=5")
    assert "--bucket has no effect with --type pd" in result.stderr
    assert "--size has no effect with --type pd" in result.stderr
    assert result.stdout == slipway(*words).stdout


@pytest.mark.parametrize(
    "content",
    [
        MANIFEST.replace("\n", "\r\n"),
        "\ufeff" + MANIFEST,
        MANIFEST.encode("utf-16"),
        f"# mine\n---\n{VOLUME}---\n---\n{CLAIM}status: {{phase: Bound}}\n---\n",
    ],
    ids=["crlf", "bom", "utf-16", "empty-documents"],
)
def test_a_manifest_is_read_however_it_was_saved(slipway, content):
    clean = slipway.offline_steps(*attach_words(slipway, MANIFEST))
    assert slipway.offline_steps(*attach_words(slipway, content)) == clean
    record = clean[-1]["object"]["spec"]
    assert (record["pv"], record["pvc"]) == ("mine", "my-claim")
    assert "storage/grant/my-bucket/write" in clean[-1]["after"]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (VOLUME + CLAIM, "line 9: apiVersion is given twice"),
        (VOLUME, "no PersistentVolumeClaim"),
        ("", "no PersistentVolume"),
        ("just words", "kind is"),
        (f"{MANIFEST}---\napiVersion: v1\nkind: Pod\n", 'kind is "Pod"'),
        (f"{MANIFEST}---\n{CLAIM}", "my-claim twice"),
        (MANIFEST.replace("gcsfuse.csi", "pd.csi"), "--type gcsfuse turns on"),
        (MANIFEST.replace("volumeName: mine", "volumeName: other"), "asks for volume other"),
        (f"{VOLUME}  claimRef: {{name: other}}\n---\n{CLAIM}", "would never get it"),
    ],
)
def test_a_manifest_that_cannot_work_is_refused(slipway, content, complaint):
    assert complaint in slipway.error(*attach_words(slipway, content), *PLACE)
