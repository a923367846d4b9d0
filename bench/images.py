"""Times shipping a folder of 20,000 files and 500 MB, beside tar and crane.

The baseline is fixed here: `tar -cf`, then `crane mutate --append`, as xpk builds its image. Both
push to the sandbox's registry in one run, taking turns. slipway's time is that of the whole
`workload create`; the baseline submits nothing. Exits with 1 if an aim is missed.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from harness.sandbox import TWO_SLICES, Sandbox, running

ROUNDS = 3
# Half of the bytes are source code, and half are noise, as weights and archives are.
FOLDERS, SOURCES, SOURCE_BYTES = 200, 19_990, 12_506
WEIGHTS, WEIGHT_BYTES = 10, 25_000_000
MOST_MEMORY = 200e6
BASE = "python:3.10"
# A child's peak memory starts at its parent's size, so a small parent measures it.
MEASURED = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
open(sys.argv[1], "w").write(str(usage.ru_maxrss * 1024))
sys.exit(os.waitstatus_to_exitcode(status))
"""


def write_tree(folder, seed):
    """Each seed gives other contents, so that no layer is in the registry yet."""
    draw = random.Random(seed)
    library = Path(sysconfig.get_path("stdlib"))
    code = b"".join(path.read_bytes() for path in sorted(library.glob("*.py")))
    for index in range(SOURCES):
        path = folder / f"package{index % FOLDERS}" / f"module{index}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        start = draw.randrange(len(code) - SOURCE_BYTES)
        path.write_bytes(code[start : start + SOURCE_BYTES])
    for index in range(WEIGHTS):
        (folder / f"weights{index}.bin").write_bytes(draw.randbytes(WEIGHT_BYTES))


class Contenders:
    def __init__(self, sandbox, scratch):
        self.sandbox, self.scratch, self.tree = sandbox, scratch, scratch / "app"
        self.host = sandbox.endpoints["registry"].split("/")[2]
        login = {"username": "oauth2accesstoken", "password": sandbox.endpoints["token"]}
        (scratch / "config.json").write_text(json.dumps({"auths": {self.host: login}}))
        self.crane = sandbox.parts / "crane"
        self.peak_memory = 0

    def run(self, *words):
        env = self.sandbox.env | {"DOCKER_CONFIG": str(self.scratch)}
        start = time.perf_counter()
        result = subprocess.run(words, env=env, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return time.perf_counter() - start

    def slipway(self):
        words = ["workload", "create", "--workload=timed", "--tpu-type=v5p-16", "--command=true"]
        words += ["--script-dir", self.tree, "--base-docker-image", BASE]
        # No node has this label, so no pod pulls the image while the next turn is timed.
        words += ["--node-selector", "bench=nowhere"]
        peak = self.scratch / "peak"
        seconds = self.run(
            sys.executable, "-S", "-c", MEASURED, peak, *self.sandbox.program, *words
        )
        self.peak_memory = max(self.peak_memory, int(peak.read_text()))
        self.sandbox.clear()
        return seconds

    def baseline(self):
        archive, tag = self.scratch / "layer.tar", f"{self.host}/local/baseline:latest"
        packing = self.run("tar", "--sort=name", "-cf", archive, "-C", self.scratch, "app")
        base = f"{self.host}/library/{BASE}"
        words = ["mutate", base, "--append", archive, "--workdir", "/app", "--tag", tag]
        return packing + self.run(self.crane, *words)

    def turn(self):
        times = []
        for contender in (self.slipway, self.baseline):
            os.sync()
            times.append(contender())
        return times


def report(title, turns, most=None):
    ours, theirs = (statistics.median(times) for times in zip(*turns, strict=True))
    met = most is None or ours / theirs <= most
    aim = "" if most is None else f"at most {most}: {'met' if met else 'MISSED'}"
    print(f"{title:16} {ours:7.2f} s {theirs:11.2f} s {ours / theirs:7.3f}   {aim}")
    return met


def compare(contenders):
    first, unchanged, edited = [], [], []
    for seed in range(ROUNDS):
        write_tree(contenders.tree, seed)
        first.append(contenders.turn())
        unchanged.append(contenders.turn())
        with (contenders.tree / "package0" / "module0.py").open("a") as source:
            source.write("# edited\n")
        edited.append(contenders.turn())

    print(f"{'medians':16} {'slipway':>9} {'tar and crane':>13} {'ratio':>7}   aim")
    met = [report("first push", first, 1), report("unchanged", unchanged, 0.1)]
    report("one file edited", edited)
    met.append(contenders.peak_memory < MOST_MEMORY)
    print(
        f"Peak memory is {contenders.peak_memory / 1e6:.0f} MB;"
        f" under {MOST_MEMORY / 1e6:.0f}: {'met' if met[-1] else 'MISSED'}"
    )
    return all(met)


def main():
    with tempfile.TemporaryDirectory() as folder, running(Sandbox(folder)) as sandbox:
        sandbox("cluster", "create", *TWO_SLICES, "--spot")
        all_met = compare(Contenders(sandbox, Path(folder)))
    sys.exit(0 if all_met else 1)


if __name__ == "__main__":
    main()
