"""Bad input to the add-ons, image caches and upgrades is refused before anything is read."""

import pytest

PLACE = "--project p --zone us-east5-a --cluster c"
CREATE = f"create {PLACE} --tpu-type v5p-16 --spot"
MTC = f"{CREATE} --enable-mtc --mtc-gcs-bucket saves --mtc-ramdisk-size 32Gi"
TENSORBOARD = f"{CREATE} --create-vertex-tensorboard"
RAY = f"create-ray {PLACE} --spot"
CACHE = f"cacheimage {PLACE} --tpu-type v5p-16"


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        (f"{CREATE} --mtc-gcs-bucket saves", "without --enable-mtc"),
        (f"{CREATE} --mtc-toleration-key k", "without --enable-mtc"),
        (f"{CREATE} --enable-mtc --mtc-gcs-bucket saves", "without --mtc-ramdisk-size"),
        (f"{CREATE} --enable-mtc --mtc-ramdisk-size 1Gi", "without --mtc-gcs-bucket"),
        (f"{MTC} --mtc-gcs-bucket gs://saves/run-1", "with no folder"),
        (f"{MTC} --mtc-ramdisk-size 32GB", "Kubernetes quantity"),
        (f"{MTC} --mtc-ramdisk-size 200000", "a bare number is bytes"),
        (f"{MTC} --mtc-toleration-key google.com/tpu=present", "key of a taint"),
        (f"{CREATE} --tensorboard-name t", "without --create-vertex-tensorboard"),
        (f"{TENSORBOARD} --tensorboard-region us-east5-a", "not a region"),
        (f"{TENSORBOARD} --tensorboard-region US/East", "not a valid region"),
        (f"{TENSORBOARD} --tensorboard-region=", "it is empty"),
        (f"{TENSORBOARD} --tensorboard-name a:b", "xpk cannot read back"),
        (f"{RAY} --tpu-type v5p-16 --ray-version=", "--ray-version"),
        (f"{RAY} --tpu-type v5p-16 --ray-version ray:2.39", "must be a tag"),
        (f"{RAY} --device-type gb200-4 --ray-version 2.39.0", "arm64"),
        (CACHE, "--docker-image is missing"),
        (f"{CACHE} --docker-image x --cache-key My_Key", "not a valid cache name"),
        (f"upgrade {PLACE} --gke-version newest", "not a version"),
        (f"upgrade {PLACE} --gke-version=", "it is empty"),
        (f"upgrade {PLACE} --pool a/b", "not a valid pool name"),
    ],
)
def test_it_is_a_usage_error(slipway, command, complaint):
    assert complaint in slipway.error("cluster", *command.split(), expect=2)
