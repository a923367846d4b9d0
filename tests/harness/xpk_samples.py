"""For each of xpk's commands a line that works, and for each flag a use that changes its result."""

SLICE = "--tpu-type=v5p-16 --spot"
SUBMIT = "--workload=w --tpu-type=v5p-16 --command=true"
VOLUME = "data --mount-point=/data --readonly=false --auto-mount=true"
OFFLINE = {
    "cluster create": SLICE,
    "cluster create-pathways": SLICE,
    "cluster create-ray": f"{SLICE} --ray-version=2.39.0",
    "cluster cacheimage": "--tpu-type=v5p-16 --docker-image=a",
    "cluster delete": "",
    "workload create": SUBMIT,
    "workload create-pathways": SUBMIT,
    "workload delete": "",
    "storage attach": f"{VOLUME} --type=gcsfuse --size=1",
    "storage create": f"{VOLUME} --type=gcpfilestore --size=1024 --vol=v",
}

# A flag of one of these sets takes the place of the line's own.
EXCLUSIVE = [{"--tpu-type", "--device-type"}, {"--spot", "--on-demand", "--flex", "--reservation"}]

MTC = "--enable-mtc --mtc-gcs-bucket=saves --mtc-ramdisk-size=32Gi"
CUBES = "--tpu-type=tpu7x-4x4x4 --reservation=r/reservationBlocks/b/reservationSubBlocks/s"
TENSORBOARD = "--create-vertex-tensorboard"

# The last word is the flag on trial, and any before it are what it needs. A switch that needs
# nothing has no entry.
USES = [
    "--tpu-type=v6e-16",
    "--device-type=v6e-16",
    "--num-slices=2",
    "--device-type=l4-1 --num-nodes=3",
    "--reservation=r",
    "--on-demand --spot",
    "--namespace=team",
    # Clusters.
    "--authorized-networks=10.0.0.0/8",
    "--enable-autoprovisioning --autoprovisioning-max-chips=64",
    "--enable-autoprovisioning --autoprovisioning-max-chips=64 --autoprovisioning-min-chips=8",
    "--cache-key=k",
    "--cluster-cpu-machine-type=n1-standard-32",
    "--cpu-limit=10",
    "--memory-limit=10Gi",
    "--custom-cluster-arguments=--network=n",
    "--custom-nodepool-arguments=--disk-size=50",
    "--custom-tpu-nodepool-arguments=--disk-size=50",
    "--default-pool-cpu-machine-type=n1-standard-32",
    "--default-pool-cpu-num-nodes=2",
    "--enable-lustre-csi-driver --enable-legacy-lustre-port",
    "--gke-version=1.35.1-gke.1",
    "--host-maintenance-interval=PERIODIC",
    "--mtc-gcs-bucket=saves --mtc-ramdisk-size=32Gi --enable-mtc",
    f"{MTC} --mtc-gcs-bucket=other",
    f"{MTC} --mtc-ramdisk-size=64Gi",
    f"{MTC} --mtc-toleration-key=k",
    f"{CUBES} --super-slicing",
    f"{CUBES} --reservation=r --super-slicing --num-cubes=2",
    "--tpu-type=v6e-64 --reservation=r --sub-slicing",
    "--enable-pathways --pathways-gce-machine-type=n2-standard-80",
    "--private-endpoint-subnetwork=s",
    "--ray-version=2.40.0",
    f"{TENSORBOARD} --tensorboard-name=t",
    f"{TENSORBOARD} --tensorboard-region=us-east4",
    # Workloads.
    "--workload=other",
    "--command=false",
    "--base-docker-image=python:3.12",
    "--docker-image=other",
    "--docker-image-pull-secret=s",
    "--docker-name=main",
    "--script-dir=code",
    "--env=A=1",
    "--env-file=vars.env",
    "--use-pathways --colocated-python-sidecar-image=side",
    "--debug-dump-gcs=gs://b/dump",
    "--use-vertex-tensorboard --experiment-name=e",
    "--max-restarts=2",
    "--output-manifest-file=written.yaml",
    "--priority=high",
    "--ramdisk-directory=cache",
    "--ramdisk-directory=cache --mtc-enabled",
    "--restart-on-exit-codes=3",
    "--scheduler=mine",
    "--storage=data",
    "--termination-grace-period-seconds=5",
    "--ttl-seconds-after-finished=5",
    "--tpu-type=tpu7x-8 --use-parallel-containers",
    "--custom-pathways-proxy-server-args=--a",
    "--custom-pathways-server-args=--a",
    "--custom-pathways-worker-args=--a",
    "--num-slices=2 --elastic-slices=1",
    "--num-slices=2 --elastic-slices=1 --max-slice-restarts=9",
    "--pathways-gcs-location=gs://b/tmp",
    "--proxy-server-image=proxy",
    "--server-image=server",
    # Storage.
    "--access-mode=ReadWriteOnce",
    "--auto-mount=false",
    "--bucket=other",
    "--type=gcpfilestore --instance=other",
    "--manifest=volume.yaml",
    "--mount-options=ro",
    "--mount-point=/other",
    "--readonly=true",
    "--size=2048",
    "--tier=ZONAL",
    "--type=gcpfilestore --vol=other",
]
USES_ON = {
    # Adapting checks these against the pools, so their effect on this cluster is a refusal.
    "cluster adapt": [
        "--num-slices=3",
        "--num-nodes=3",
        "--sub-slicing",
        "--super-slicing",
        "--num-cubes=2",
    ],
    "cluster cacheimage": ["--device-type=l4-1", "--device-type=l4-1 --tpu-type=v6e-16"],
    "cluster create-pathways": ["--pathways-gce-machine-type=n2-standard-80"],
    "workload create-pathways": ["--colocated-python-sidecar-image=side"],
    "storage attach": [
        "--type=gcpfilestore",
        "--type=lustre --enable-legacy-lustre-port",
        "--no-prefetch-metadata --prefetch-metadata",
    ],
    "storage create": ["--type=gcsfuse"],
}

VOLUME_FILE = """
apiVersion: v1
kind: PersistentVolume
metadata: {name: mine}
spec:
  accessModes: [ReadWriteMany]
  capacity: {storage: 1Gi}
  csi: {driver: %s.csi.storage.gke.io, volumeHandle: %s}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: mine}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 1Gi}}
  storageClassName: ""
  volumeName: mine
"""
VOLUME_FILES = {
    "storage attach": VOLUME_FILE % ("gcsfuse", "bucket"),
    "storage create": VOLUME_FILE % ("filestore", "modeInstance/us-central1/data/v"),
}
