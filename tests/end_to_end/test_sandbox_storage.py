"""The sandbox's buckets, disks and file systems, and the pods that mount them, without slipway."""

import json
from pathlib import Path
from urllib.parse import quote

import pytest

from harness.cli import eventually
from harness.google import CLUSTER, COMPUTE, ZONE, Google
from harness.sandbox import Sandbox, running

BUCKETS = "storage/storage/v1/b"
NUMBER = "123456789012"
NETWORK = "projects/local/global/networks/default"
CONNECTIONS = "servicenetworking/v1/services/servicenetworking.googleapis.com/connections"
FUSE = "gcsfuse.csi.storage.gke.io"
FILESTORE = {
    "tier": "ZONAL",
    "fileShares": [{"name": "share", "capacityGb": "1024"}],
    "networks": [{"network": "default", "modes": ["MODE_IPV4"]}],
}
LUSTRE = {
    "filesystem": "fs",
    "capacityGib": "18000",
    "perUnitStorageThroughput": "1000",
    "network": NETWORK,
}
PARALLELSTORE = {"capacityGib": "12000", "network": NETWORK}
DISK = {"name": "data", "sizeGb": "10", "type": f"zones/{ZONE}/diskTypes/hyperdisk-ml"}


def instances(service, location=ZONE):
    return f"{service}/v1/projects/local/locations/{location}/instances"


def folders(sandbox):
    resources = sandbox.json("sandbox", "status")["resources"]
    return {f"{r['kind']}/{r['name']}": Path(r["folder"]) for r in resources if "folder" in r}


@pytest.fixture
def google(tmp_path):
    with running(Sandbox(tmp_path)) as sandbox:
        sandbox("sandbox", "up")
        yield Google(sandbox)


def test_every_store_keeps_its_data_until_it_is_deleted(google):
    sandbox = google.sandbox
    managed = {"file": FILESTORE, "lustre": LUSTRE, "parallelstore": PARALLELSTORE}
    for service in ("lustre", "parallelstore"):
        error = google("POST", f"{instances(service)}?instanceId=data", managed[service], 400)
        assert "private services access" in error["error"]["message"]
    addresses = f"{COMPUTE}/global/addresses"
    peering = {"purpose": "VPC_PEERING", "addressType": "INTERNAL", "prefixLength": 20}
    network = f"projects/{NUMBER}/global/networks/default"
    connection = {"network": network, "reservedPeeringRanges": ["range"]}
    google("POST", CONNECTIONS, connection, expect=400)
    assert not google.change("POST", addresses, {"name": "range", "network": NETWORK, **peering})
    google("POST", CONNECTIONS, connection | {"network": NETWORK}, expect=400)
    assert not google.change("POST", CONNECTIONS, connection)
    (listed,) = google("GET", f"{CONNECTIONS}?network={network}")["connections"]
    assert listed["reservedPeeringRanges"] == ["range"]
    google("DELETE", f"{addresses}/range", expect=400)

    for service, body in managed.items():
        assert not google.change("POST", f"{instances(service)}?instanceId=data", body)
        google("POST", f"{instances(service)}?instanceId=data", body, expect=409)
    assert google("GET", f"{instances('lustre')}/data")["mountPoint"].endswith("@tcp:/fs")
    assert not google.change("POST", f"{COMPUTE}/zones/{ZONE}/disks", DISK)
    assert google("GET", f"{COMPUTE}/zones/{ZONE}/disks/data")["status"] == "READY"
    held = folders(sandbox)
    assert len(held) == 4
    for name, folder in held.items():
        (folder / "file").write_text(name)

    sandbox("sandbox", "down")
    sandbox("sandbox", "up")
    assert [(folder / "file").read_text() for folder in folders(sandbox).values()] == list(held)
    disconnect = (
        "POST",
        f"{CONNECTIONS}/servicenetworking-googleapis-com",
        {"consumerNetwork": network},
    )
    google(*disconnect, expect=400)
    for collection in (*map(instances, managed), f"{COMPUTE}/zones/{ZONE}/disks"):
        assert not google.change("DELETE", f"{collection}/data")
    assert not google.change(*disconnect)
    assert not google.change("DELETE", f"{addresses}/range")
    assert not any(folder.exists() for folder in held.values())
    assert sandbox.resources() == []


def test_stores_that_google_would_refuse(google):
    def share(name, size):
        return FILESTORE | {"fileShares": [{"name": name, "capacityGb": size}]}

    def new(*where):
        return f"{instances(*where)}?instanceId=data"

    disks = f"{COMPUTE}/zones/{ZONE}/disks"
    for path, body, words in (
        (new("file", "us-east5"), FILESTORE, "must be a zone"),
        (new("file"), FILESTORE | {"tier": "REGIONAL"}, "must be a region"),
        (new("file"), share("my-share", "1024"), "underscores"),
        (new("file"), share("share", "10"), "at least 1024"),
        (new("file"), FILESTORE | {"networks": [{"network": "none"}]}, "not found"),
        (new("parallelstore"), PARALLELSTORE | {"capacityGib": "13000"}, "multiples of 4000"),
        (new("lustre"), LUSTRE | {"filesystem": "ninechars"}, "filesystem"),
        (new("lustre"), LUSTRE | {"perUnitStorageThroughput": "300"}, "125, 250"),
        (new("lustre"), LUSTRE | {"network": "default"}, "projects/PROJECT"),
        (new("lustre"), LUSTRE | {"size": "1"}, "Unknown name"),
        (disks, DISK | {"type": "pd-ssd"}, "resource.type"),
        (disks, {"name": "data", "accessMode": "READ_ONLY_MANY"}, "Hyperdisk"),
    ):
        assert words in google("POST", path, body, expect=400)["error"]["message"]
    assert google.sandbox.resources() == []


def test_a_buckets_objects_are_the_files_in_its_folder(google, tmp_path):
    google("POST", f"{BUCKETS}?project=local", {"name": "data"})
    folder = folders(google.sandbox)["bucket/data"]
    (folder / "a" / "empty").mkdir(parents=True)
    (folder / "a" / "50% ?.txt").write_text("four")
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside" / "kept").touch()
    (folder / "link").symlink_to(tmp_path / "outside")

    objects = f"{BUCKETS}/data/o"
    first = google("GET", f"{objects}?maxResults=2")
    rest = google("GET", f"{objects}?pageToken={quote(first['nextPageToken'])}")
    items = first["items"] + rest["items"]
    assert [item["name"] for item in items] == ["a/50% ?.txt", "a/empty/", "link"]
    google("DELETE", f"{BUCKETS}/data", expect=409)
    for name in ("a", "link%2Fkept", "a%2F..%2Flink", "link?generation=2"):
        google("DELETE", f"{objects}/{name}", expect=404)
    for item in items:
        path = f"{objects}/{quote(item['name'], safe='')}?generation={item['generation']}"
        assert google.send("DELETE", path) == (204, "")
    assert google.send("DELETE", f"{BUCKETS}/data") == (204, "")
    assert not folder.exists()
    assert (tmp_path / "outside" / "kept").exists()


def apply(sandbox, *objects):
    listed = {"apiVersion": "v1", "kind": "List", "items": objects}
    sandbox.kubectl("apply", "-f", "-", stdin=json.dumps(listed))


def pod(name, *containers, annotations=None, **spec):
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "annotations": annotations or {}},
        "spec": {"restartPolicy": "Never", "containers": containers, **spec},
    }


def container(name, script, *mounted, **fields):
    mounts = [{"name": volume, "mountPath": f"/{volume}"} for volume in mounted]
    command = ["sh", "-c", script]
    return {"name": name, "image": "busybox", "command": command, "volumeMounts": mounts, **fields}


def await_phase(sandbox, name, phase):
    eventually(lambda: sandbox.get("pod", name)["status"]["phase"] in (phase, "Failed"))
    status = sandbox.get("pod", name)["status"]
    assert status["phase"] == phase, status


def await_failed_mount(sandbox, name, words):
    selector = f"--field-selector=involvedObject.name={name},reason=FailedMount"
    eventually(lambda: words in json.dumps(sandbox.get("events", selector)))
    assert sandbox.get("pod", name)["status"]["phase"] == "Pending"


def test_a_pod_waits_for_its_disk_and_then_writes_to_it(demo):
    google = Google(demo)
    size = {"storage": "10Gi"}
    common = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    source = {
        "driver": "pd.csi.storage.gke.io",
        "volumeHandle": f"projects/local/zones/{ZONE}/disks/late",
    }
    kinds = {
        "PersistentVolume": {"capacity": size, "csi": source},
        "PersistentVolumeClaim": {"resources": {"requests": size}, "volumeName": "late"},
    }
    claim = {"claimName": "late"}
    volumes = [
        {"name": "rw", "persistentVolumeClaim": claim},
        {"name": "ro", "persistentVolumeClaim": claim | {"readOnly": True}},
    ]
    script = "echo hello > /rw/file && grep hello /ro/file && ! touch /ro/other"
    named = {"apiVersion": "v1", "metadata": {"name": "late"}}
    apply(demo, *(named | {"kind": kind, "spec": common | spec} for kind, spec in kinds.items()))
    try:
        apply(demo, pod("late", container("main", script, "rw", "ro"), volumes=volumes))
        await_failed_mount(demo, "late", "doesn't exist")
        assert not google.change("POST", f"{COMPUTE}/zones/{ZONE}/disks", {"name": "late"})
        await_phase(demo, "late", "Succeeded")
    finally:
        demo.kubectl("delete", "pod/late", "pvc/late", "pv/late")
    assert (folders(demo)["disk/late"] / "file").read_text() == "hello\n"
    assert not google.change("DELETE", f"{COMPUTE}/zones/{ZONE}/disks/late")


@pytest.mark.exhaustive
def test_two_numa_containers_claim_nics_and_reach_a_bucket_once_they_may(tmp_path):
    with running(Sandbox(tmp_path)) as sandbox:
        sandbox("cluster", "create", "--tpu-type=tpu7x-2x2x1", "--on-demand", "--multi-nic")
        google = Google(sandbox)
        requests = [
            {
                "name": "nics",
                "exactly": {"deviceClassName": "netdev.google.com", "allocationMode": "All"},
            }
        ]
        template = {
            "apiVersion": "resource.k8s.io/v1",
            "kind": "ResourceClaimTemplate",
            "metadata": {"name": "nics"},
            "spec": {"spec": {"devices": {"requests": requests}}},
        }
        attributes = {"bucketName": "data", "mountOptions": "only-dir=run"}
        volumes = [
            {
                "name": f"gcs{n}",
                "csi": {"driver": FUSE, "volumeAttributes": attributes | {"multiNICIndex": str(n)}},
            }
            for n in range(2)
        ]
        half = {"resources": {"limits": {"google.com/tpu": 2}}}
        script = "n=$WORKLOAD_NIC_PREFERRED_NUMA; echo $n > /gcs$n/"
        sidecar = {
            "name": "tcpx-daemon",
            "image": "us-docker.pkg.dev/gce-ai-infra/gpudirect-tcpx/tcpgpudmarxd-dev:v2.0.12",
            "command": ["/tcpgpudmarxd/build/app/tcpgpudmarxd"],
            "restartPolicy": "Always",
        }
        both = pod(
            "both",
            *(container(name, script + name, "gcs0", "gcs1", **half) for name in "ab"),
            annotations={"gke-gcsfuse/volumes": "true"},
            hostNetwork=True,
            initContainers=[sidecar],
            resourceClaims=[{"name": "nics", "resourceClaimTemplateName": "nics"}],
            volumes=volumes,
        )
        apply(sandbox, template, both)
        await_failed_mount(sandbox, "both", "registered CSI drivers")
        for update in (
            {"desiredWorkloadIdentityConfig": {"workloadPool": "local.svc.id.goog"}},
            {"desiredAddonsConfig": {"gcsFuseCsiDriverConfig": {"enabled": True}}},
        ):
            assert not google.change("PUT", CLUSTER, {"update": update})
        await_failed_mount(sandbox, "both", "doesn't exist")
        google("POST", f"{BUCKETS}?project=local", {"name": "data"})
        await_failed_mount(sandbox, "both", "PermissionDenied")
        member = (
            f"principal://iam.googleapis.com/projects/{NUMBER}/locations/global"
            "/workloadIdentityPools/local.svc.id.goog/subject/ns/default/sa/default"
        )
        grant = {"role": "roles/storage.objectUser", "members": [member]}
        google("PUT", f"{BUCKETS}/data/iam", {"bindings": [grant]})
        await_phase(sandbox, "both", "Succeeded")
        (idle,) = sandbox.get("pod", "both")["status"]["initContainerStatuses"]
        assert idle["restartCount"] == 0
        assert "stands idle" in sandbox.kubectl("logs", "both", "-c", "tcpx-daemon")

        sandbox("cluster", "delete", "--force")
        run = folders(sandbox)["bucket/data"] / "run"
        assert [(run / name).read_text() for name in "ab"] == ["0\n", "1\n"]
