"""Our JobSets against those in xpk's dry runs."""

from harness.allowed import JOB_SET_RULES
from harness.differences import Rules
from harness.peers import manifests_in, xpk_dry_run

WORKLOADS = [
    ["--tpu-type=v5p-16", "--num-slices=2"],
    ["--tpu-type=v6e-4", "--priority=high", "--max-restarts=3", "--restart-on-exit-codes=1,5-9"],
    ["--tpu-type=v5litepod-16", "--env=A=1", "--env=B=$(A)", "--docker-name=main"],
    ["--tpu-type=v4-2x2x4", "--ttl-seconds-after-finished=60", "-tgps", "300"],
    ["--tpu-type=tpu7x-16"],
    ["--device-type=n2-standard-32-2", "--num-slices=3", "--env=A=b"],
]


def test_job_sets(slipway):
    rules = Rules(JOB_SET_RULES)
    for flags in WORKLOADS:
        words = ["workload", "create", "--workload=w", "--command=true", "--docker-image=x", *flags]
        (theirs,) = manifests_in(
            xpk_dry_run(*words, "--cluster=c", resources=room_for(slipway, flags))
        )
        (step,) = slipway.offline_steps(*words)
        rules.check(step["object"], theirs, request=" ".join(flags))
    rules.assert_all_used()


def room_for(slipway, flags):
    return f"map[{slipway.json('devices', flags[0].split('=')[1])['canonical_name']}:64]"
