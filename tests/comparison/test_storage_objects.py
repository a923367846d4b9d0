"""Storage objects against xpk's, and storage requests against Google's documents."""

import pytest

from harness import discovery
from harness.cli import ROOT
from harness.differences import differences, without_empties
from harness.xpk_storage import xpk_storage

MANUAL = (ROOT / "docs" / "storage.md").read_text()
# Each difference, and the words by which the manual states it.
STATED = {
    "/spec/csi/volumeAttributes/hostNetworkPodKSA": "`hostNetworkPodKSA`",
    "/spec/manifest": "`(generated)`",
    "/spec/capacity/storage": "capacity has a unit",
    "/spec/resources/requests/storage": "capacity has a unit",
    "/spec/mountOptions": "empty `--mount-options`",
}
USUAL = {"name": "data", "cluster": "c", "mount_point": "/d", "readonly": False, "auto_mount": True}
UNKNOWN = "<unknown>"


def our_objects(slipway, verb, *flags):
    steps = slipway.offline_steps("storage", verb, "data", "--mount-point=/d", *flags)
    objects = [step["object"] for step in steps if "object" in step]
    return [one for one in objects if one["kind"] != "CustomResourceDefinition"]


def stated_differences(ours, theirs):
    found = {}
    for mine, other in zip(ours, theirs, strict=True):
        if other["kind"] == "PersistentVolumeClaim":
            other["metadata"].setdefault("namespace", "default")
        for pointer, *values in differences(without_empties(mine), without_empties(other)):
            assert STATED[pointer] in MANUAL
            found[pointer] = values
    assert found.pop("/spec/manifest") == ["(generated)", "PATH"]
    return found


def test_a_buckets_objects_are_xpks(slipway):
    source = {"bucket": "data", "size": 5, "mount_options": "implicit-dirs"}
    source |= {"prefetch_metadata": True}
    cases = {
        "": ({}, {}),
        "--bucket=b_1 --no-prefetch-metadata": ({"bucket": "b_1", "prefetch_metadata": False}, {}),
        "--mount-options=uid=1,file-cache:max-size-mb:-1": (
            {"mount_options": "uid=1,file-cache:max-size-mb:-1"},
            {},
        ),
        "--readonly=TRUE --auto-mount=False": ({}, {"readonly": True, "auto_mount": False}),
        "--mount-options=": ({"mount_options": ""}, {}),
    }
    calls = [
        ("attach", {"type": "gcsfuse", "source": source | changes, **USUAL, **settings})
        for changes, settings in cases.values()
    ]
    for flags, theirs in zip(cases, xpk_storage(*calls), strict=True):
        ours = our_objects(slipway, "attach", "--type=gcsfuse", "--size=5", *flags.split())
        expected = {"/spec/csi/volumeAttributes/hostNetworkPodKSA": ["true", None]}
        if flags == "--mount-options=":
            expected["/spec/mountOptions"] = [None, [""]]
        assert stated_differences(ours, theirs) == expected


def test_filestores_objects_are_xpks_but_have_a_unit(slipway):
    cases = [
        ("BASIC_HDD", "us-central1-a", "ReadWriteMany"),
        ("ZONAL", "us-central1-a", "ReadWriteOnce"),
        ("REGIONAL", "us-central1", "ReadOnlyMany"),
        ("ENTERPRISE", "us-central1", "ReadWriteMany"),
    ]
    calls = []
    for tier, location, mode in cases:
        instance = {
            "name": f"projects/p/locations/{location}/instances/fs",
            "tier": tier,
            "fileShares": [{"name": "v", "capacityGb": "1024"}],
            "networks": [{"ipAddresses": [UNKNOWN]}],
        }
        source = {"instance": instance, "vol": "v", "access_mode": mode, "network": UNKNOWN}
        calls.append(("attach", {"type": "gcpfilestore", "source": source, **USUAL}))
    for (tier, _, mode), theirs in zip(cases, xpk_storage(*calls), strict=True):
        flags = f"--type=gcpfilestore --instance=fs --size=1024 --vol=v --tier={tier}".split()
        ours = our_objects(slipway, "create", *flags, f"--access-mode={mode}")
        assert stated_differences(ours, theirs) == {
            "/spec/capacity/storage": ["1024Gi", 1024],
            "/spec/resources/requests/storage": ["1024Gi", 1024],
        }


@pytest.mark.parametrize(
    ("flags", "services"),
    [
        ("--type=gcsfuse", {"storage"}),
        ("--type=gcpfilestore --size=1Ti", {"file"}),
        ("--type=parallelstore --size=12000", {"parallelstore", "servicenetworking", "compute"}),
        ("--type=pd --size=10 --disk-type=hyperdisk-ml", {"compute"}),
        ("--type=lustre --size=18000 --throughput=1000", {"servicenetworking", "compute"}),
    ],
)
def test_requests_fit_the_discovery_documents(slipway, flags, services):
    steps = slipway.offline_steps("storage", "create", "data", "--mount-point=/d", *flags.split())
    # Google publishes no discovery document for Lustre in its Python client.
    requests = [
        s["request"] for s in steps if s.get("request", {}).get("service", "lustre") != "lustre"
    ]
    assert {request["service"] for request in requests} == services | {"container"}
    for request in requests:
        discovery.check_call({**request, "request": request["body"]})
