"""Scripted stand-ins for Google, a cluster and a registry, with a hook for faults."""

import json
from pathlib import Path

from harness.registry import Registry
from harness.server import HANG_UP, google_error
from harness.workloads import ScriptedCluster

PLACE = ("--project=p", "--zone=us-east5-a", "--cluster=c")
NOT_FOUND = google_error(404, "NOT_FOUND", "no such thing")


def cut_short(reply):
    """The reply with only half of the body that it promises."""
    status, content, headers = (*reply, {})[:3] if type(reply) is tuple else (200, reply, {})
    data = content if isinstance(content, bytes) else json.dumps(content).encode()
    if not data:
        return HANG_UP
    return status, data[: len(data) // 2], headers | {"Content-Length": len(data)}


def in_turn(*replies):
    """Answers with each reply once, and then stays with the last."""
    left = list(replies)
    return lambda *_: left.pop(0) if len(left) > 1 else left[0]


def use_google(slipway, server):
    slipway.env["CLOUDSDK_AUTH_ACCESS_TOKEN"] = "a-token"
    slipway.env["SLIPWAY_MANIFEST_MIRROR"] = server.url
    for service in ("CONTAINER", "COMPUTE", "AIPLATFORM"):
        slipway.env[f"CLOUDSDK_API_ENDPOINT_OVERRIDES_{service}"] = server.url
    return server


class Gke:
    """One cluster, which `DELETE` removes. `poll` answers for the operation."""

    DELETE = ("cluster", "delete", *PLACE, "--force")
    RUNNING = {"name": "op", "status": "RUNNING"}  # noqa: RUF012
    DONE = {"name": "op", "status": "DONE"}  # noqa: RUF012

    def __init__(self, slipway, serve):
        labels = {"gke_product_type": "xpk"}
        self.cluster = {"name": "c", "location": "us-east5", "resourceLabels": labels}
        self.cluster["status"] = "ERROR"
        self.change, self.poll, self.other = in_turn(self.RUNNING), in_turn(self.DONE), in_turn({})
        self.server = use_google(slipway, serve(self.answer))

    def answer(self, request):
        if request.method != "GET":
            return self.change(request)
        if request.path.endswith("/operations/op"):
            return self.poll(request)
        if "/clusters/" in request.path:
            return self.cluster if self.cluster and "/us-east5/" in request.path else NOT_FOUND
        if request.path.endswith("/serverConfig"):
            return {"channels": [{"channel": "RAPID", "defaultVersion": "1.34.3-gke.1"}]}
        return self.other(request)


class Cluster(ScriptedCluster):
    """It has a queue, and keeps what is created in it. `fault` may replace any reply."""

    def __init__(self, fault=lambda _, reply: reply):
        self.fault = fault
        flavors = [{"name": "f", "resources": [{"name": "google.com/tpu", "nominalQuota": "64"}]}]
        specs = [
            ("ClusterQueue", "cluster-queue", {"resourceGroups": [{"flavors": flavors}]}),
            ("ResourceFlavor", "f", {}),
            ("LocalQueue", "multislice-queue", {"clusterQueue": "cluster-queue"}),
            ("PriorityClass", "medium", {}),
        ]
        super().__init__([{"kind": k, "metadata": {"name": n}, "spec": s} for k, n, s in specs])

    def named(self, kind):
        return [each["metadata"]["name"] for each in self.objects if each["kind"] == kind]

    def answer(self, request):
        reply = super().answer(request)
        if is_a_change(request) and request.method == "POST":
            if reply["metadata"]["name"] in self.named(reply["kind"]):
                reply = 409, {"kind": "Status", "reason": "AlreadyExists", "message": "taken"}
            else:
                self.objects.append(reply)
        return self.fault(request, reply)


def is_a_change(request):
    is_a_question = "dryRun" in request.query or request.path.endswith("reviews")
    return request.method not in ("GET", "HEAD") and not is_a_question


class Shipment:
    """A submission that ships a folder. `fault` sees each request, with the reply that it got."""

    def __init__(self, slipway, serve, login=None):
        self.slipway = slipway
        self.fault = lambda _, reply: reply

        self.cluster = Cluster(lambda request, reply: self.fault(request, reply))
        self.registry = Registry(
            lambda answer: serve(lambda request: self.fault(request, answer(request))), login
        )
        self.registry.mounts = False
        self.folder = Path(slipway.env["HOME"]) / "code"
        self.folder.mkdir(exist_ok=True)
        (self.folder / "train.py").write_text("print(1)")
        slipway.env |= self.cluster.context(slipway.folder)["env"]
        self.words = (
            *("workload", "create", "--context=scripted", "--workload=w", "--tpu-type=v6e-16"),
            *("--command=true", f"--script-dir={self.folder}"),
            f"--base-docker-image={self.registry.add_base(b'layer' * 1000)}",
            f"--image-repository={self.registry.host}/mine",
        )

    def images(self):
        return [body for (name, _), body in self.registry.manifests.items() if name == "mine"]

    def reset(self):
        """Forgets all that was submitted and pushed."""
        self.cluster.objects[:] = self.cluster.objects[:4]
        for store in (self.registry.blobs, self.registry.manifests):
            for key in [key for key in store if key[0] == "mine"]:
                del store[key]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.cluster.close()
