"""The three Ironwood recipes of xpk's README, with their flags. A small script stands in for
MaxText, and a direct call for each gcloud command."""

import datetime
import json

import pytest

from harness.google import COMPUTE, Google
from harness.sandbox import Sandbox, running

pytestmark = pytest.mark.exhaustive

NETWORK = "projects/local/global/networks/net"
IRONWOOD = "--tpu-type=tpu7x-2x2x2"
TRAINER = """\
import os, sys
print("training into", sys.argv[1])
if os.path.isdir(sys.argv[1]):
    open(os.path.join(sys.argv[1], "metrics"), "w").write("thirty steps")
"""


def create(sandbox, collection, body):
    assert Google(sandbox).change("POST", collection, body) is None


@pytest.fixture
def project(tmp_path):
    with running(Sandbox(tmp_path)) as sandbox:
        sandbox("sandbox", "up")
        network = {"name": "net", "mtu": 8896, "autoCreateSubnetworks": False}
        create(sandbox, f"{COMPUTE}/global/networks", network)
        subnet = {"name": "sub", "network": NETWORK, "ipCidrRange": "10.0.0.0/24"}
        create(sandbox, f"{COMPUTE}/regions/us-east5/subnetworks", subnet)
        allowed = [{"IPProtocol": protocol} for protocol in ("tcp", "icmp", "udp")]
        rule = {"name": "net-privatefirewall", "network": NETWORK, "allowed": allowed}
        create(sandbox, f"{COMPUTE}/global/firewalls", rule)
        (tmp_path / "user" / "train.py").write_text(TRAINER)
        yield sandbox


def create_cluster(project, *flags):
    today = datetime.date.today()
    period = ",".join(f"{today + datetime.timedelta(days)}T00:00:00Z" for days in (1, 29))
    project(
        *("cluster", "create", "--cluster-cpu-machine-type=n1-standard-8", IRONWOOD, *flags),
        "--custom-cluster-arguments=--network=net --subnetwork=sub",
        f"--maintenance-exclusion=no-upgrade-next-month,{period},no-upgrades",
    )


def run(project, name, command, *flags):
    project("workload", "create", "--workload", name, IRONWOOD, "--command", command, *flags)
    project("workload", "wait", name, "--timeout=170")
    return project("workload", "logs", name).stdout


def train(project, folder):
    flags = ("--priority=very-high", "--max-restarts=0", "--num-slices=1", "--enable-debug-logs")
    command = f"set -e && export JAX_PLATFORMS='tpu,cpu' && \\\npython3 train.py {folder}"
    assert f"training into {folder}" in run(project, "maxtext", command, *flags)


def train_and_read_back(project, folder):
    train(project, folder)
    assert "thirty steps" in run(project, "reader", f"cat {folder}/metrics")


def test_a_reservation_with_a_bucket(project):
    machines = ("--zone=us-east5-a", "--machine-type=tpu7x-standard-4t", "--count=2")
    project("sandbox", "reserve", "mine", *machines)
    create_cluster(project, "--reservation=mine")
    bucket = {"name": "output", "location": "US", "storageClass": "STANDARD"}
    bucket["iamConfiguration"] = {"uniformBucketLevelAccess": {"enabled": True}}
    Google(project)("POST", "storage/storage/v1/b?project=local", bucket)
    train(project, "gs://output")
    # Pods in the sandbox cannot reach gs://, so the bucket is also written as a volume.
    project("workload", "delete", "maxtext")
    project("storage", "attach", "output", "--type=gcsfuse", "--mount-point=/output")
    train_and_read_back(project, "/output")


def test_flex_start_with_filestore(project):
    create_cluster(project, "--flex")
    flags = ("--type=gcpfilestore", "--mount-point=/data-fs", "--readonly=false", "--vol=default")
    size = ("--size=1024", "--tier=BASIC_HDD")
    project("storage", "create", "fs", *flags, "--auto-mount=false", *size)
    project("storage", "attach", "fs", *flags, "--auto-mount=true")
    train_and_read_back(project, "/data-fs")


def test_flex_start_with_lustre(project):
    create_cluster(project, "--flex", "--enable-lustre-csi-driver")
    block = {"name": "range", "purpose": "VPC_PEERING", "addressType": "INTERNAL"}
    create(project, f"{COMPUTE}/global/addresses", block | {"prefixLength": 20, "network": NETWORK})
    number = Google(project)("GET", "cloudresourcemanager/v1/projects/local")["projectNumber"]
    create(
        project,
        "servicenetworking/v1/services/servicenetworking.googleapis.com/connections",
        {"network": NETWORK.replace("local", number), "reservedPeeringRanges": ["range"]},
    )
    instances = "lustre/v1/projects/local/locations/us-east5-a/instances"
    instance = {"filesystem": "lfs", "capacityGib": "18000", "perUnitStorageThroughput": "1000"}
    create(project, f"{instances}?instanceId=fast", instance | {"network": NETWORK})
    address = Google(project)("GET", f"{instances}/fast")["mountPoint"].partition("@")[0]

    common = {"storageClassName": "", "accessModes": ["ReadWriteMany"]}
    volume = common | {
        "capacity": {"storage": "18000Gi"},
        "claimRef": {"namespace": "default", "name": "own-pvc"},
        "csi": {
            "driver": "lustre.csi.storage.gke.io",
            "volumeHandle": "local/us-east5-a/fast",
            "volumeAttributes": {"ip": address, "filesystem": "lfs"},
        },
    }
    claim = common | {"volumeName": "own-pv", "resources": {"requests": volume["capacity"]}}
    documents = [
        json.dumps({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "spec": spec})
        for kind, name, spec in (
            ("PersistentVolume", "own-pv", volume),
            ("PersistentVolumeClaim", "own-pvc", claim),
        )
    ]
    (project.folder / "user" / "lustre.yaml").write_text("\n---\n".join(documents))
    flags = ("--type=lustre", "--mount-point=/lustre-data", "--readonly=false", "--auto-mount=true")
    project("storage", "attach", "fast", *flags, "--manifest=./lustre.yaml")
    train_and_read_back(project, "/lustre-data")
