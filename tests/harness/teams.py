"""A cluster whose file declares queues, and the people who use them."""

import copy
import json
import subprocess
from contextlib import contextmanager

import yaml

from harness.cli import eventually

CLUSTER = """
tpu-type: v5p-16
num-slices: 2
spot: true
add:
  - device-type: l4-1
    num-nodes: 1
    on-demand: true
    custom-nodepool-arguments: --node-labels=for=inference --node-taints=for=inference:NoSchedule
unmanaged: [storage, presets, connections]
presets: {inference: preset.yaml}
connections: [{queue: inference, file: hub.yaml}]
queues:
  - name: research
    quota: {v5p-16: 1}
    member: [serviceaccount:people/ana]
    approver: [serviceaccount:people/ben]
  - name: inference
    quota: {l4-1: 1}
    lend: false
    preset: inference
    member: [serviceaccount:people/ana]
    role: [roles/aiplatform.user]
"""
PRESET = """
hardware: {type: l4-1}
runPatch:
  connections: [hub]
  environment:
    nodeSelector: {for: inference}
    tolerations: [{key: for, value: inference, effect: NoSchedule}]
"""
DRY = ("--tpu-type=v5p-16", "--dry-run")
QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
LEVEL = "kueue.x-k8s.io/priority-class"
ANA, BEN = (f"system:serviceaccount:people:{name}" for name in ("ana", "ben"))
TPUS = ("--tpu-type=v5p-16", "-tgps=1")
ANA_AS_MEMBER = "--member=serviceaccount:people/ana"
JOB = ("spec", "replicatedJobs", 0, "template")
TEMPLATE = (*JOB, "spec", "template")
POOL = "cloud.google.com/gke-nodepool"


def write(sandbox, name, text):
    (sandbox.folder / name).write_text(text)
    return sandbox.folder / name


class Person:
    """Someone whom the API server knows by a token of their own."""

    def __init__(self, admin, name, namespace="research"):
        account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}}
        admin.kubectl("apply", "-n", "people", "-f-", stdin=json.dumps(account))
        config = yaml.safe_load((admin.folder / "kubeconfig").read_text())
        token = admin.kubectl("create", "token", "-n", "people", name).strip()
        config["users"][0]["user"] = {"token": token}
        self.admin = admin
        self.place = ("--context", admin.context, "--namespace", namespace)
        self.env = {"KUBECONFIG": str(write(admin, f"{name}.yaml", yaml.safe_dump(config)))}

    def json(self, *words):
        return self.admin.json(*words, "--context", self.admin.context, env=self.env)

    def error(self, *words):
        return self.admin.error(*words, "--context", self.admin.context, env=self.env)

    def refusal(self, *words, body=None):
        """What kubectl is told in the person's namespace; empty if it succeeds."""
        result = subprocess.run(
            [self.admin.parts / "kubectl", *self.place, *words],
            env=self.admin.env | self.env,
            input=json.dumps(body),
            capture_output=True,
            text=True,
            timeout=120,
        )
        return result.stderr if result.returncode else ""

    def trial(self, body):
        return self.refusal("create", "--dry-run=server", "-f-", body=body)

    def patch(self, what, body, *flags):
        return self.refusal("patch", what, "--type=merge", "-p", json.dumps(body), *flags)


def create(name, queue, command, *flags):
    words = ("--workload", name, "--queue", queue, "--docker-image", "python:3.10")
    return ("workload", "create", *words, "--command", command, *flags)


def await_run(who, name, **wanted):
    def probe():
        run = who.json("ops", "get", name)
        if wanted.items() <= run.items():
            return run
        assert run["status"] not in ("Succeeded", "Failed"), run
        return None

    return eventually(probe)


def chips(admin):
    return {
        queue["name"]: {use["resource"]: use["quota"] for use in queue["usage"] if use["quota"]}
        for queue in admin.json("queue", "list")
    }


def changed(thing, path, value):
    """A copy with the value at that path, or with None, without one."""
    result = place = copy.deepcopy(thing)
    for key in path[:-1]:
        place = place[key] if isinstance(key, int) else place.setdefault(key, {})
    place[path[-1]] = value
    if value is None:
        del place[path[-1]]
    return result


@contextmanager
def team(admin, name, *flags):
    """A queue of Ana's, who is given to the test. It goes afterwards, with its runs."""
    admin("queue", "create", name, ANA_AS_MEMBER, *flags)
    try:
        yield Person(admin, "ana", name)
    finally:
        admin.kubectl("delete", "jobsets,deployments", "--all", "-n", name)
        admin("queue", "delete", name, "--force")


def planned(who, kind, *words):
    """The object that the command would make."""
    steps = who.json(*words, "--dry-run")["steps"]
    return next(s["object"] for s in steps if s["id"].startswith(kind + "/"))


def serve(name, queue, *flags):
    words = create(name, queue, "python3 -m http.server 8000", *TPUS, "--port=8000", *flags)
    return ("workload", "serve", *words[2:])


def pods_in(admin, namespace, name):
    return admin.get("pods", "-n", namespace, "-l", f"xpk.google.com/workload={name}")["items"]
