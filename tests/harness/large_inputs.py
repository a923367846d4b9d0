"""What a user can write or type, at any share of the limit that the manual gives it.

Where the manual gives none, the limit is the 2 MiB that Linux allows a command line. No case
reaches a server.
"""

import copy
import json
import resource
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass

# A child's peak memory starts at its parent's, so the parent has to be small.
LAUNCHER = """import os, resource, sys
for kind, most in zip((resource.RLIMIT_CPU, resource.RLIMIT_DATA), map(int, sys.argv[1:3])):
    resource.setrlimit(kind, (most, most))
_, status, usage = os.wait4(os.posix_spawn(sys.argv[3], sys.argv[3:], os.environ), 0)
figures = [os.waitstatus_to_exitcode(status), sum(usage[:2]), usage.ru_maxrss / 1024]
print(figures, file=sys.stderr)"""
OFFLINE = ("--project=p", "--zone=us-east5-a", "--cluster=c", "--dry-run", "--offline", "-ojson")
SUBMIT = ("workload", "create", "--workload=w", "--tpu-type=v5p-16", "--command=true", *OFFLINE)
READY = (*SUBMIT, "--docker-image=python:3.12")
COMPONENT = "version: 1.1\nkind: component\n"
JOB = "run:\n  kind: job\n  container:\n    image: i\n    command: [run]\n"


@dataclass
class Case:
    name: str
    # The count at the limit.
    most: int
    # From a count: the command's words, and the text of each file that they name.
    make: Callable[[int], tuple]
    # The error at the limit, where the command is not meant to succeed.
    error: str = ""

    def words(self, folder, count):
        words, files = self.make(count)
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        return words


@dataclass
class Cost:
    code: int
    seconds: float
    megabytes: float
    stderr: str

    def is_as_meant(self, case):
        return self.code in (1, 2) and case.error in self.stderr if case.error else self.code == 0


def cost_of(slipway, words, most_seconds, most_bytes=resource.RLIM_INFINITY):
    """The seconds are the CPU's, which a busy machine does not add to."""
    limited = copy.copy(slipway)
    limits = str(most_seconds), str(most_bytes)
    limited.program = [sys.executable, "-S", "-c", LAUNCHER, *limits, *slipway.program]
    said = limited(*words, stdout=subprocess.DEVNULL, timeout=3600).stderr
    said, _, figures = said.rstrip().rpartition("\n")
    return Cost(*json.loads(figures), said[-1000:])


def lines(pattern, count):
    """`#` in the pattern is the line's number."""
    if "#" not in pattern:
        return (pattern + "\n") * count
    return "".join(pattern.replace("#", str(number)) + "\n" for number in range(count))


def flags(name, most, pattern, command=READY, error=""):
    def make(count):
        return (*command, *lines(pattern, count).splitlines()), {}

    return Case(name, most, make, error)


def file(name, most, words, pattern, head="", tail="", path="input", error="", **others):
    def make(count):
        return words, {path: head + lines(pattern, count) + tail, **others}

    return Case(name, most, make, error)


def env_file(name, most, pattern):
    return file(name, most, (*READY, "--env-file=input"), pattern)


def patch(name, most, head, pattern):
    return file(name, most, (*READY, "--pod-patch=@input"), pattern, head)


def in_cluster_file(name, most, head, pattern, tail=""):
    words = ("cluster", "create", "-f", "input", *OFFLINE)
    return file(name, most, words, pattern, "tpu-type: v5p-16\nspot: true\n" + head, tail)


def in_polyaxonfile(name, most, head, pattern, tail=""):
    return file(name, most, ("run", "-f", "input", *OFFLINE), pattern, COMPONENT + head, tail)


def ignore_rules(name, most, path):
    words = (*SUBMIT, "--script-dir=code", "--base-docker-image=python:3.12")
    others = {f"code/{number}.py": "pass" for number in range(20)} | {"code/.git/HEAD": "ref: x"}
    return file(name, most, words, "folder-#/**/*.tmp", path=f"code/{path}", **others)


def sweep_values(count):
    return (*READY, "-HP", f"lr=choice:{list(range(count))}"), {}


def deep_patch(count):
    text = "spec: {affinity: " + "{a: " * count + "1" + "}" * (count + 1)
    return (*READY, "--pod-patch=@input"), {"input": text}


def connections_of_queues(count):
    text = "tpu-type: v5p-16\nspot: true\nqueues:\n" + lines("- {name: q#, borrow: cpu=1}", count)
    text += "connections:\n" + lines("- {name: c, kind: custom, queue: q#}", count)
    return ("cluster", "create", "-f", "input", *OFFLINE), {"input": text}


def settings(count):
    stored = {"version": 1, **{f"key-{number}": "value" for number in range(count)}}
    return ("config", "get", "zone"), {"../slipway/config/config.json": json.dumps(stored)}


def slices(count):
    words = ("cluster", "create", "--tpu-type=v5p-16", "--spot", f"--num-slices={count}")
    return (*words, *OFFLINE), {}


CONTAINER = "spec:\n  containers:\n  - name: jax-tpu\n    env:\n"
ANNOTATIONS = "metadata:\n  annotations:\n"
QUEUE = ("queue", "create", "q", "--borrow=cpu=1", *OFFLINE)
CASES = [
    env_file("an env file's variables", 100_000, "V#=1"),
    env_file("an env file's bytes", 100_000, "V#=" + "v" * 640),
    env_file("an env file's blank lines", 60_000_000, ""),
    env_file("an env file's secrets", 100_000, "TOKEN_#=secret-value-#"),
    file("an env file under a preset", 100_000, (*READY, "--env-file=input", "--preset=p"), "V#=1"),
    flags("--env", 50_000, "--env=V#=1"),
    flags("--secret-env", 40_000, "--secret-env=V#=s:k"),
    flags("--label", 50_000, "--label=l#=v"),
    flags("--node-selector", 40_000, "--node-selector=l#=v"),
    flags("--toleration", 40_000, "--toleration=t#"),
    flags("--mount", 500, "--mount=c#:/m/#"),
    flags("--mount of buckets", 500, "--mount=gs://b-#:/m/#"),
    flags("--secret-files", 500, "--secret-files=s#:/m/#"),
    flags("--storage", 500, "--storage=s#"),
    flags("--preset", 100, "--preset=p#"),
    flags("--connection", 500, "--connection=c#"),
    flags("--after", 50_000, "--after=r#", error="100 at most"),
    flags("--notify", 50_000, "--notify=d#", error="the limit is 10"),
    flags("--member", 40_000, "--member=u#@x.org", QUEUE, error="the limit is 100"),
    Case("a sweep's values", 500, sweep_values),
    patch("a pod patch's variables", 190_000, CONTAINER, "    - name: V#\n      value: a"),
    patch(
        "a pod patch's volumes", 190_000, "spec:\n  volumes:\n", "  - name: v#\n    emptyDir: {}"
    ),
    patch("a pod patch's keys", 490_000, ANNOTATIONS, "    k#: v"),
    patch("YAML aliases", 99_000, ANNOTATIONS + "    k: &a v\n", "    k#: *a"),
    Case("YAML depth", 190, deep_patch),
    ignore_rules(".dockerignore", 2_500_000, ".dockerignore"),
    ignore_rules(".gitignore", 2_500_000, ".gitignore"),
    file(
        "a kubeconfig's contexts",
        140_000,
        ("workload", "list", "--context=absent"),
        "- name: c#\n  context: {cluster: k}",
        "contexts:\n",
        path="../kubeconfig",
        error="has no context",
    ),
    Case("the settings", 2_500_000, settings),
    file(
        "rates",
        100_000,
        ("rate", "set", "-f", "input", "--context=absent"),
        "- {device: v6e, region: us-east#, chip-hour: 1}",
        "prices:\n",
        error="has no context",
    ),
    Case("slices", 1000, slices),
    in_cluster_file("a cluster file's queues", 2000, "queues:\n", "- {name: q#, borrow: cpu=1}"),
    in_cluster_file(
        "a cluster file's queues in one namespace",
        100,
        "queues:\n",
        "- {name: q#, borrow: cpu=1, namespace: all}",
    ),
    in_cluster_file("a cluster file's presets", 2000, "presets:\n", "  p#: {tags: [a]}"),
    in_cluster_file(
        "a cluster file's connections", 2000, "connections:\n", "- {name: c#, kind: custom}"
    ),
    Case("a cluster file's connections of queues", 2000, connections_of_queues),
    in_cluster_file(
        "a cluster file's storage",
        100,
        "storage:\n",
        "- {name: data#, type: gcsfuse, mount-point: /m/#}",
    ),
    in_cluster_file(
        "a cluster file's groups", 100, "add:\n", "- {tpu-type: v6e-16, spot: true, group: g#}"
    ),
    in_polyaxonfile(
        "a Polyaxonfile's inputs", 500, "inputs:\n", "- {name: i#, isOptional: true, value: 1}", JOB
    ),
    in_polyaxonfile(
        "a Polyaxonfile's variables", 3900, JOB + "    env:\n", "    - {name: V#, value: a}"
    ),
    in_polyaxonfile("a Polyaxonfile's arguments", 19_000, JOB + "    args:\n", "    - a#"),
    in_polyaxonfile(
        "a Polyaxonfile's labels", 9900, JOB + "  environment:\n    labels:\n", "      l#: a"
    ),
    in_polyaxonfile(
        "a Polyaxonfile's sidecars", 500, JOB + "  sidecars:\n", "  - {name: s#, image: i}"
    ),
]
