"""Puts a JAX and Orbax trainer through a fixed schedule of faults, and reports the time it trained.

The contenders are slipway, slipway with neither supervisor nor controller, and real xpk. Each has a
sandbox with one slice in use and one free. Where a run has not recovered after PATIENCE seconds,
the benchmark does what a person would, so that contender's loss is the least it can be.

usage: goodput.py [CONTENDER...]
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

from harness.cli import ROOT
from harness.peers import live_xpk
from harness.sandbox import TWO_SLICES, Sandbox, running

CONTENDERS = ("slipway", "unsupervised", "xpk")
FAULTS = ("crash", "exception", "SIGSTOP", "deadlock", "dead node")
STEP_SECONDS = 0.25
# The faults come this many steps apart, and half-way between two checkpoints.
STEPS_BETWEEN = 80
STEPS = STEPS_BETWEEN * (len(FAULTS) + 1)
PATIENCE = 330
# Every fault strikes this worker.
VICTIM = 1
DATA = '{"rows": 64}'
SIGNAL = """for p in /proc/[0-9]*; do
  case $(tr '\\0' ' ' <$p/cmdline) in python\\ *) kill -$0 ${p#/proc/} ;; esac
done 2>/dev/null"""


def until(probe, seconds):
    """The probe's first true result, or None once the time is up."""
    deadline = time.monotonic() + seconds
    while not (result := probe()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return result


class Run:
    """One training run, and its folder in the shared storage."""

    def __init__(self, sandbox, contender, name, step_seconds):
        self.sandbox, self.contender, self.name = sandbox, contender, name
        resources = sandbox.json("sandbox", "status")["resources"]
        (share,) = (Path(it["folder"]) for it in resources if it["kind"] == "filestore")
        self.folder = share / name
        self.folder.mkdir()
        shutil.copy(ROOT / "bench" / "trainer" / "train.py", self.folder)
        for host in range(2):
            (self.folder / f"data-{host}.json").write_text(DATA)
        here = f"/share/{name}"
        self.command = (
            f"date +%s.%N >>{here}/starts; python {here}/train.py {here} {STEPS} {step_seconds}"
        )
        if contender == "xpk":
            self.xpk = live_xpk(sandbox, sandbox.folder / "xpk")
        self.submit()

    def submit(self):
        words = ["workload", "create", f"--workload={self.name}", "--tpu-type=v5p-16"]
        words += ["--docker-image=python:3.12", "--max-restarts=20", f"--command={self.command}"]
        if self.contender == "xpk":
            self.xpk(*words)
        else:
            own = "--hang-timeout=45s" if self.contender == "slipway" else "--no-supervisor"
            self.sandbox(*words, own)

    def table(self, name):
        file = self.folder / name
        lines = file.read_text().split("\n")[:-1] if file.exists() else []
        return [tuple(map(float, line.split())) for line in lines]

    def time_of(self, step):
        return next((moment for number, moment in self.table("steps") if number >= step), None)

    def starts_since(self, moment):
        return [start for (start,) in self.table("starts") if start > moment]

    def first_step_since(self, moment):
        """When it trained again, which takes a new start."""
        starts = self.starts_since(moment)
        return starts and next((at for _, at in self.table("steps") if at > starts[0]), None)

    def weights(self):
        file = self.folder / "weights"
        assert until(lambda: file.exists() and file.read_text(), 600), self.contender
        return file.read_text()

    def spoil_data(self, content):
        """The victim's next read gets the content or, if there is none, never ends."""
        data, spare = self.folder / f"data-{VICTIM}.json", self.folder / "spare"
        os.mkfifo(spare)
        spare.replace(data)
        self.pipe = data.open("w")
        spare.write_text(DATA)
        spare.replace(data)
        if content:
            self.pipe.write(content)
            self.pipe.close()

    def inject(self, fault):
        if fault in ("crash", "SIGSTOP"):
            signal = "KILL" if fault == "crash" else "STOP"
            place = (self.name, f"--worker={VICTIM}")
            # The exec may die with the container.
            script = f"date +%s.%N >/share/{self.name}/signalled; {SIGNAL}"
            with self.sandbox.start(
                "workload", "exec", *place, "--", "sh", "-c", script, signal
            ) as it:
                it.communicate()
            return self.table("signalled")[0][0]
        if fault == "dead node":
            index = "batch.kubernetes.io/job-completion-index"
            pods = self.sandbox.pods(self.name)
            (pod,) = (it for it in pods if it["metadata"]["labels"][index] == str(VICTIM))
            self.node = ("sandbox", "inject", "node-down", "--node", pod["spec"]["nodeName"])
            moment = time.time()
            self.sandbox(*self.node)
            return moment
        self.spoil_data("not JSON" if fault == "exception" else None)
        return time.time()

    def step_in(self, fault):
        if fault == "dead node":
            self.sandbox(*self.node, "--clear")
        self.sandbox.clear()
        self.submit()

    def suffer(self, fault, step):
        assert until(lambda: self.time_of(step), 600), f"{self.contender} never got to {fault}"
        struck = self.inject(fault)
        reached = self.table("steps")[-1][0]
        result = {}
        while not until(lambda: self.first_step_since(struck), 1):
            run = self.sandbox.workload(self.name)
            if run["reason"] == "Stalled":
                result.setdefault("stalled", time.time() - struck)
            if run["status"] == "Failed" or time.time() - struck > PATIENCE:
                result["by hand"] = True
                self.step_in(fault)
                assert until(lambda: self.first_step_since(struck), 600), self.contender
            elif self.contender != "slipway":
                time.sleep(4)
        result["started"] = self.starts_since(struck)[1] - struck
        result["training"] = self.first_step_since(struck) - struck
        result["lost"] = until(lambda: self.time_of(reached + 2), 600) - struck - 2 * STEP_SECONDS
        failure = self.sandbox.json("workload", "why", self.name).get("failure") or {}
        result["named"] = f"-0-{VICTIM}-" in (failure.get("pod") or "")
        print(f"{self.contender}, {fault}: {result}", file=sys.stderr)
        return result


def prepare(stack, contender):
    sandbox = Sandbox(stack.enter_context(tempfile.TemporaryDirectory()))
    with_orbax = [ROOT / "tools" / "with-env", "--python", "bench/trainer/requirements.txt"]
    path = subprocess.check_output([*with_orbax, "printenv", "PATH"], text=True).strip()
    stack.enter_context(running(sandbox))
    sandbox("sandbox", "up", env={"PATH": path})
    without = () if contender == "slipway" else ("--no-controller",)
    sandbox(
        "cluster", "create", *TWO_SLICES, "--spot", "--enable-gcpfilestore-csi-driver", *without
    )
    # For a bucket, xpk would call Cloud Storage itself.
    sandbox(
        "storage", "create", "share", "--type=gcpfilestore", "--size=1024", "--mount-point=/share"
    )
    return sandbox


def undisturbed_weights():
    with ExitStack() as stack:
        return Run(prepare(stack, "unsupervised"), "unsupervised", "calm", 0).weights()


def compete(contender, turn):
    with ExitStack() as stack:
        with turn:
            run = Run(prepare(stack, contender), contender, "train", STEP_SECONDS)
            # The crash is over in seconds, so the others must not be starting meanwhile.
            results = {FAULTS[0]: run.suffer(FAULTS[0], STEPS_BETWEEN + 5)}
        for place, fault in enumerate(FAULTS[1:], 2):
            results[fault] = run.suffer(fault, place * STEPS_BETWEEN + 5)
        weights = run.weights()
        times = [moment for _, moment in run.table("steps")]
    pace = statistics.median(later - sooner for sooner, later in pairwise(times))
    return results, weights, STEPS * pace / (times[-1] - times[0] + pace)


def report(outcomes, calm):
    def row(title, cell):
        print(f"{title:38}" + "".join(f"{cell(*outcome):>16}" for outcome in outcomes.values()))

    def seconds(fault, measure):
        def cell(results, *_):
            found = results[fault]
            if measure not in found:
                return "never"
            return f"{'>' if 'by hand' in found else ''}{found[measure]:.2f} s"

        return cell

    print(" " * 38 + "".join(f"{contender:>16}" for contender in outcomes))
    row("crash, until all have started", seconds("crash", "started"))
    for fault in FAULTS:
        row(f"{fault}, until training", seconds(fault, "training"))
    row("deadlock, until Stalled", seconds("deadlock", "stalled"))
    row("time lost in all", lambda results, *_: f"{sum(r['lost'] for r in results.values()):.0f} s")
    row("share of time spent training", lambda _, __, share: f"{share:.0%}")
    row(
        "right worker named",
        lambda results, *_: f"{sum(r['named'] for r in results.values())} of 5",
    )
    row("weights equal an undisturbed run's", lambda _, weights, __: str(weights == calm))
    print("> means that the benchmark had to step in and submit the run again.")
    assert all(weights == calm for _, weights, _ in outcomes.values())


def main(contenders):
    calm, turn = undisturbed_weights(), threading.Lock()
    outcomes = {it: compete(it, turn) for it in contenders if it == "slipway"}
    # The others spend nearly all their time waiting, so they share the machine.
    others = [it for it in contenders if it != "slipway"]
    with ThreadPoolExecutor() as threads:
        outcomes |= zip(others, threads.map(lambda it: compete(it, turn), others), strict=True)
    report(outcomes, calm)


if __name__ == "__main__":
    main(sys.argv[1:] or CONTENDERS)
