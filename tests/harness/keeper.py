"""The scripted fleet as slipway's controller needs it: it stores writes, and pages its lists."""

import contextlib
import json
import os
import tempfile
from pathlib import Path

from harness.cli import eventually
from harness.fleet import Fleet, ago, merged
from harness.workloads import plural

LEASE = ("slipway-system", "slipway-controller")


def refusal(status, reason):
    return status, {"kind": "Status", "reason": reason, "message": reason}


def own_address():
    """No other test process has it, so any port there is free."""
    return "127.{}.{}.{}".format(*(os.getpid() | 0x800000).to_bytes(3))


class Keeper(Fleet):
    """`spoil` may answer a write instead."""

    def __init__(self):
        self.spoil = lambda request: None
        self.pages = {}
        super().__init__()

    def answer(self, request):
        parts = request.path.split("/")[3 if request.path.startswith("/api/") else 4 :]
        space, parts = (parts[1], parts[2:]) if parts[:1] == ["namespaces"] else (None, parts)
        if request.method != "GET" and not self.is_down and parts != ["selfsubjectreviews"]:
            with self.changed:
                return self.spoil(request) or self.write(request, space, *parts)
        if "limit" not in request.query:
            return super().answer(request)
        whole = self.pages.pop(request.query.get("continue"), None) or super().answer(request)
        if not isinstance(whole, dict):
            return whole
        limit, token = int(request.query["limit"]), f"{request.path}{len(whole['items'])}"
        if len(whole["items"]) <= limit:
            return whole
        self.pages[token] = whole | {"items": whole["items"][limit:]}
        return {
            "items": whole["items"][:limit],
            "metadata": whole["metadata"] | {"continue": token},
        }

    def write(self, request, space, collection, name=None, _part=None):
        if collection in self.refused:
            return refusal(self.refused[collection], "refused")
        item = request.json
        key = (space, name or item["metadata"]["name"])
        stored = self.held.get(collection, {}).get(key)
        if request.method == "POST":
            if stored:
                return refusal(409, "AlreadyExists")
        elif not stored:
            return refusal(404, "NotFound")
        elif request.method == "DELETE":
            self.record("DELETED", stored)
            return stored
        elif request.method == "PATCH":
            item = merged(stored, item)
        elif item["metadata"]["resourceVersion"] != stored["metadata"]["resourceVersion"]:
            return refusal(409, "Conflict")
        self.record("MODIFIED", merged({"metadata": {"uid": f"uid-{key[1]}"}}, item))
        return self.held[collection][key]

    def item(self, kind, name, space="default"):
        return self.held.get(plural(kind), {}).get((space, name))

    def ledger(self, uid):
        return (self.item("Ledger", uid) or {}).get("spec")

    def await_ledger(self, uid, test=bool):
        return eventually(lambda: (it := self.ledger(uid)) and test(it) and it)

    def holder(self):
        return self.held.get("leases", {}).get(LEASE, {}).get("spec", {}).get("holderIdentity")

    def note(self, name):
        notes = self.item("JobSet", name)["metadata"]["annotations"]
        return json.loads(notes.get("slipway/supervision", "{}"))

    def fail(self, name, pod):
        ended = {"exitCode": 1, "startedAt": ago(60), "finishedAt": ago(0)}
        statuses = [{"name": "main", "state": {"terminated": ended}}]
        self.patch("Pod", pod, status={"phase": "Failed", "containerStatuses": statuses})
        failed = {"type": "Failed", "status": "True", "lastTransitionTime": ago(0)}
        self.patch("JobSet", name, status={"conditions": [failed]})

    def lists(self):
        return [
            it.path for it in self.requests if "limit" in it.query and "continue" not in it.query
        ]

    @contextlib.contextmanager
    def running(self, slipway, pod="first", flags=()):
        """Gives the controller's process, whose `said()` is its log so far. It is killed after."""
        # An earlier controller may be reading its own kubeconfig.
        folder = Path(tempfile.mkdtemp(dir=slipway.folder))
        env = self.context(folder)["env"] | {"SLIPWAY_POD": pod}
        with (
            open(folder / "log", "w") as sink,
            slipway.start(
                "controller", "--context=scripted", *flags, env=env, stderr=sink
            ) as process,
        ):
            process.said = (folder / "log").read_text
            try:
                yield process
            finally:
                process.kill()
