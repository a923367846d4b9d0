"""Trains a small network, data-parallel over every device of every host.

The same file runs on TPU slices, in the sandbox and as one process on a laptop. Each host makes
only its own shard of the data, and the result does not depend on how many hosts there are.
With CHECKPOINT_DIR, a folder that all hosts share, it saves on SIGTERM and resumes from there.
"""

import json
import os
import signal
import sys
import threading
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

Weights = dict[str, jax.Array]

EXAMPLES = 4096
FEATURES = 8
HIDDEN = 16
STEPS = 200
LEARNING_RATE = 0.1
CHECKPOINT_DIR = os.environ.get("CHECKPOINT_DIR")
# This model is so tiny that it would finish before anyone could interrupt it.
AWAIT_SIGTERM_AT_STEP = int(os.environ.get("AWAIT_SIGTERM_AT_STEP", "0"))
# Nor would it ever fail. With this, one host raises an exception in the run's first attempt.
CRASH_AT_STEP = int(os.environ.get("CRASH_AT_STEP", "0"))


def join_the_other_hosts() -> None:
    """GKE describes a slice, and a Multislice, to each of its pods through variables."""
    if "TPU_WORKER_HOSTNAMES" not in os.environ:
        return
    # JAX would otherwise take SIGTERM for itself.
    jax.config.update("jax_enable_preemption_service", False)
    jax.distributed.initialize()


def save(step: int, weights: Weights) -> None:
    """Every host has all the weights, so one writes them. The rename makes that all or nothing."""
    if not CHECKPOINT_DIR or jax.process_index() != 0:
        return
    partial = Path(CHECKPOINT_DIR) / "partial.json"
    lists = {name: np.asarray(values).tolist() for name, values in weights.items()}
    partial.write_text(json.dumps({"step": step, "weights": lists}))
    partial.replace(partial.with_name("checkpoint.json"))
    print(f"saved a checkpoint at step {step}", flush=True)


def resume_or_start() -> tuple[int, dict[str, np.ndarray]]:
    """The number of steps that are done, and the weights after them."""
    if not CHECKPOINT_DIR or not (file := Path(CHECKPOINT_DIR) / "checkpoint.json").exists():
        return 0, first_weights()
    saved = json.loads(file.read_text())
    print(f"resuming from step {saved['step']}", flush=True)
    weights = {name: np.array(values, np.float32) for name, values in saved["weights"].items()}
    return saved["step"], weights


def any_host_was(told_to_stop: threading.Event) -> bool:
    """All hosts get the same answer, and so stop at the same step."""
    return bool(multihost_utils.process_allgather(np.array(told_to_stop.is_set())).any())


def stop_together(told_to_stop: threading.Event) -> None:
    """Ends this host once all are ready to end.

    A host that just left would make its peers abort, which looks like a failure of theirs. For the
    same reason each waits for its own signal, which comes when the workload is taken down.
    """
    jax.distributed.shutdown()
    told_to_stop.wait(timeout=60)
    sys.exit(128 + signal.SIGTERM)


def make_examples(rows: range) -> tuple[np.ndarray, np.ndarray]:
    inputs = np.stack([np.random.default_rng(row).normal(size=FEATURES) for row in rows])
    targets = np.sin(inputs[:, 0]) + 0.5 * inputs[:, 1] - 0.3 * np.abs(inputs[:, 2])
    return inputs.astype(np.float32), targets.astype(np.float32)


def first_weights() -> dict[str, np.ndarray]:
    random = np.random.default_rng(0)
    shapes = {"hidden": (FEATURES, HIDDEN), "bias": (HIDDEN,), "output": (HIDDEN,)}
    return {name: random.normal(0, 0.3, shape).astype(np.float32) for name, shape in shapes.items()}


def loss_of(weights: Weights, inputs: jax.Array, targets: jax.Array) -> jax.Array:
    predictions = jnp.tanh(inputs @ weights["hidden"] + weights["bias"]) @ weights["output"]
    return jnp.mean((predictions - targets) ** 2)


@jax.jit
def train_step(
    weights: Weights, inputs: jax.Array, targets: jax.Array
) -> tuple[Weights, jax.Array]:
    loss, gradients = jax.value_and_grad(loss_of)(weights, inputs, targets)
    return {name: weights[name] - LEARNING_RATE * gradients[name] for name in weights}, loss


def main() -> None:
    join_the_other_hosts()
    told_to_stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: told_to_stop.set())
    # TPUs multiply in bfloat16 unless told otherwise.
    jax.config.update("jax_default_matmul_precision", "highest")
    host, hosts = jax.process_index(), jax.process_count()
    mesh = Mesh(np.array(sorted(jax.devices(), key=lambda d: (d.process_index, d.id))), "data")

    rows = range(host * EXAMPLES // hosts, (host + 1) * EXAMPLES // hosts)
    print(
        f"host {host} of {hosts}, on {jax.default_backend()}: rows {rows.start} to {rows.stop - 1}",
        flush=True,
    )
    inputs, targets = jax.make_array_from_process_local_data(
        NamedSharding(mesh, PartitionSpec("data")), make_examples(rows)
    )
    done, start = resume_or_start()
    weights = jax.make_array_from_process_local_data(NamedSharding(mesh, PartitionSpec()), start)

    for step in range(done + 1, STEPS + 1):
        weights, loss = jax.block_until_ready(train_step(weights, inputs, targets))
        if step == 1 or step % 40 == 0:
            print(f"step {step}: loss {float(loss):.5f}", flush=True)
        if step == CRASH_AT_STEP and host == 1 and os.environ.get("SLIPWAY_RESTARTS") == "0":
            raise RuntimeError("this host was told to crash")
        while step == AWAIT_SIGTERM_AT_STEP and not any_host_was(told_to_stop):
            time.sleep(0.1)
        if any_host_was(told_to_stop):
            save(step, weights)
            stop_together(told_to_stop)

    flat = np.concatenate([np.asarray(weights[name]).ravel() for name in sorted(weights)])
    print("weights:", json.dumps([round(float(value), 7) for value in flat]), flush=True)


if __name__ == "__main__":
    main()
