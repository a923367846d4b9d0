"""An ordinary JAX and Orbax trainer, which knows nothing of slipway.

usage: train.py FOLDER STEPS SECONDS_PER_STEP. Each host reads its settings from FOLDER at every
step, as it would read a batch, and that is where the benchmark makes things go wrong.
"""

import json
import sys
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import orbax.checkpoint as ocp
from jax.sharding import Mesh, NamedSharding, PartitionSpec

SAVE_EVERY = 10


@jax.jit
def train_step(weights, inputs):
    def loss_of(weights):
        return jnp.mean((jnp.tanh(inputs @ weights) - jnp.sin(inputs[:, :1])) ** 2)

    loss, gradient = jax.value_and_grad(loss_of)(weights)
    return weights - 0.1 * gradient, loss


def main(folder, steps, seconds_per_step):
    jax.distributed.initialize()
    host = jax.process_index()
    mesh = Mesh(np.array(jax.devices()), "data")
    rows, whole = NamedSharding(mesh, PartitionSpec("data")), NamedSharding(mesh, PartitionSpec())
    state = {"weights": jax.make_array_from_process_local_data(whole, np.zeros((8, 4), np.float32))}
    options = ocp.CheckpointManagerOptions(save_interval_steps=SAVE_EVERY, max_to_keep=2)
    manager = ocp.CheckpointManager(folder / "checkpoints", options=options)
    done = manager.latest_step() or 0
    if done:
        state = manager.restore(done, args=ocp.args.StandardRestore(state))

    for step in range(done + 1, steps + 1):
        size = json.loads((folder / f"data-{host}.json").read_text())["rows"]
        batch = np.random.default_rng([step, host]).normal(size=(size, 8)).astype(np.float32)
        inputs = jax.make_array_from_process_local_data(rows, batch)
        state["weights"], loss = train_step(state["weights"], inputs)
        print(f"step {step}: loss {float(loss):.5f}", flush=True)
        # This stands for the chips' work.
        time.sleep(seconds_per_step)
        if host == 0:
            with (folder / "steps").open("a") as file:
                print(step, time.time(), file=file)
        manager.save(step, args=ocp.args.StandardSave(state))
        if manager.reached_preemption(step):
            manager.wait_until_finished()
            sys.exit()

    manager.wait_until_finished()
    if host == 0:
        (folder / "weights").write_text(json.dumps(np.asarray(state["weights"]).tolist()))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]))
