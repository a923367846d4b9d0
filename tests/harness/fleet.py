"""A scripted API server with watches, which holds slices and runs of any number and any name."""

import datetime
import json
import threading

from harness.server import HANG_UP
from harness.workloads import ScriptedCluster, plural

DEFAULT_QUEUE = "multislice-queue"
TPU = "google.com/tpu"
TOPOLOGIES = {2: "2x2x2", 4: "2x2x4", 16: "4x4x4", 64: "4x8x8"}


def ago(seconds):
    time = datetime.datetime.now(datetime.UTC) - datetime.timedelta(seconds=seconds)
    return time.strftime("%Y-%m-%dT%H:%M:%SZ")


def matches(item, space, selector):
    labels = item["metadata"].get("labels", {})
    terms = [term.partition("=") for term in selector.split(",") if term]
    return space in ("", item["metadata"].get("namespace")) and all(
        key in labels and value in ("", labels[key]) for key, _, value in terms
    )


class Fleet(ScriptedCluster):
    """It refuses every change. `private` is the one namespace that its user may see, if any."""

    def __init__(self):
        self.held, self.events, self.logs = {}, [], {}
        self.changed = threading.Condition()
        self.is_down = False
        self.private = None
        super().__init__([])

    def put(self, kind, metadata, **rest):
        self.record("MODIFIED", {"kind": kind, "metadata": metadata, **rest})

    def remove(self, kind, name, space=None):
        self.record("DELETED", self.held[plural(kind)][space, name])

    def record(self, event, item):
        collection, metadata = plural(item["kind"]), item["metadata"]
        with self.changed:
            item = item | {"metadata": metadata | {"resourceVersion": str(len(self.events) + 1)}}
            items = self.held.setdefault(collection, {})
            items[key := (metadata.get("namespace"), metadata["name"])] = item
            if event == "DELETED":
                del items[key]
            self.events.append((collection, {"type": event, "object": item}))
            self.changed.notify_all()

    def watch(self, collection, space, seen):
        while not self.is_down:
            with self.changed:
                if seen == len(self.events):
                    self.changed.wait(1)
                news, seen = self.events[seen:], len(self.events)
            for kind, event in news:
                if kind == collection and matches(event["object"], space, ""):
                    yield json.dumps(event).encode() + b"\n"

    def answer(self, request):
        parts = request.path.split("/")[3 if request.path.startswith("/api/") else 4 :]
        if self.is_down:
            return HANG_UP
        if not parts:
            return {"major": "1"}
        space, parts = (parts[1], parts[2:]) if parts[0] == "namespaces" else ("", parts)
        collection, *name = parts
        if collection == "selfsubjectreviews":
            return {"status": {"userInfo": {"username": "ana"}}}
        is_hidden = self.private not in (None, space) and collection != "clusterqueues"
        if request.method != "GET" or is_hidden:
            return 403, {"kind": "Status", "message": f"{collection} is forbidden to ana"}
        if "watch" in request.query:
            return self.watch(collection, space, int(request.query["resourceVersion"]))
        if name[1:] == ["log"]:
            return "".join(f"{ago(9)} {line}\n" for line in self.logs.get(name[0], [])).encode()
        with self.changed:
            held = self.held.get(collection, {})
            if name:
                return held.get((space or None, name[0]), (404, {"kind": "Status"}))
            selector = request.query.get("labelSelector", "")
            items = [item for item in held.values() if matches(item, space, selector)]
            return {"items": items, "metadata": {"resourceVersion": str(len(self.events))}}

    def close(self):
        self.is_down = True
        super().close()

    def host(self, pool, index, hosts, ready=True, cordoned=False, message=""):
        labels = {
            "cloud.google.com/gke-nodepool": pool,
            "cloud.google.com/gke-tpu-accelerator": "tpu-v5p-slice",
            "cloud.google.com/gke-tpu-topology": TOPOLOGIES[hosts],
            "slipway/simulated": "true",
        }
        condition = {"type": "Ready", "status": str(ready), "message": message}
        self.put(
            "Node",
            {"name": f"{pool}-{index}", "labels": labels},
            spec={"unschedulable": cordoned},
            status={"allocatable": {TPU: "4"}, "conditions": [condition]},
        )

    def slice(self, pool, hosts):
        for index in range(hosts):
            self.host(pool, index, hosts)

    def queue(self, name, quota, used, **settings):
        """A team's has a namespace of its own name."""
        is_default = name == DEFAULT_QUEUE
        own = "cluster-queue" if is_default else name
        stored = json.dumps({"format": 1, "name": name, "namespace": name, **settings})
        quotas = [{"name": "v5p", "resources": [{"name": TPU, "nominalQuota": quota}]}]
        uses = [{"name": "v5p", "resources": [{"name": TPU, "total": used}]}]
        self.put("ResourceFlavor", {"name": "v5p"})
        self.put(
            "ClusterQueue",
            {"name": own, "annotations": {} if is_default else {"slipway/settings": stored}},
            spec={"resourceGroups": [{"flavors": quotas}]},
            status={"flavorsReservation": uses},
        )
        space = "default" if is_default else name
        self.put("LocalQueue", {"name": name, "namespace": space}, spec={"clusterQueue": own})

    def run(self, name, hosts, pools=(), queue=DEFAULT_QUEUE, parked=False, **more):
        """It runs on `pools`, or else waits. `more` may have user, priority, age and command."""
        space = "default" if queue == DEFAULT_QUEUE else queue
        uid, created = f"id-{space}-{name.encode().hex()}", ago(more.get("age", 60))
        slices, label = max(1, len(pools)), "awaiting-approval" if parked else queue
        chips = {"limits": {TPU: 4}, "requests": {TPU: 4}}
        container = {"name": "main", "image": "jax:1", "resources": chips}
        pod = {"containers": [container | {"command": [more.get("command", "train")]}]}
        job = {"spec": {"parallelism": hosts, "template": {"spec": pod}}}
        notes = {"submitter": more.get("user", "ana"), "device": f"v5p-{8 * hosts}", "queue": queue}
        common = {"namespace": space, "creationTimestamp": created}

        holds = {"status": "True", "lastTransitionTime": created}
        share = {"flavors": {TPU: "v5p"}, "resourceUsage": {TPU: 4 * hosts * slices}}
        own = "cluster-queue" if queue == DEFAULT_QUEUE else queue
        admitted = {
            "conditions": [{"type": kind, **holds} for kind in ("QuotaReserved", "Admitted")],
            "admission": {"clusterQueue": own, "podSetAssignments": [share]},
        }
        short = f"insufficient unused quota for {TPU} in flavor v5p"
        waiting = {"conditions": [{"type": "QuotaReserved", "status": "False", "message": short}]}
        owned = {
            "labels": {"kueue.x-k8s.io/job-uid": uid},
            "ownerReferences": [{"name": name, "uid": uid}],
        }
        self.put(
            "Workload",
            {"name": f"jobset-{name}", "uid": f"w-{uid}", **common, **owned},
            spec={
                "queueName": label,
                "priority": more.get("priority", 500),
                "podSets": [{"count": hosts * slices, "template": {"spec": pod}}],
            },
            status=admitted if pools else waiting,
        )
        marks = {
            "labels": {"kueue.x-k8s.io/queue-name": label},
            "annotations": {f"slipway/{key}": value for key, value in notes.items()},
        }
        self.put(
            "JobSet",
            {"name": name, "uid": uid, **common, **marks},
            apiVersion="jobset.x-k8s.io/v1alpha2",
            spec={
                "suspend": not pools,
                "replicatedJobs": [{"name": "slice-job", "replicas": slices, "template": job}],
            },
            status={"replicatedJobsStatus": [{"name": "slice-job", "ready": len(pools)}]},
        )
        running = {"name": "main", "ready": True, "state": {"running": {"startedAt": created}}}
        for number, pool in enumerate(pools):
            for index in range(hosts):
                labels = {
                    "jobset.sigs.k8s.io/jobset-name": name,
                    "jobset.sigs.k8s.io/jobset-uid": uid,
                    "jobset.sigs.k8s.io/replicatedjob-name": "slice-job",
                    "jobset.sigs.k8s.io/job-index": str(number),
                    "batch.kubernetes.io/job-completion-index": str(index),
                }
                own = f"{name}-slice-job-{number}-{index}-x"
                self.put(
                    "Pod",
                    {"name": own, "uid": f"p-{own}", "labels": labels, **common},
                    spec=pod | {"nodeName": f"{pool}-{index}"},
                    status={"phase": "Running", "containerStatuses": [running]},
                )
        return uid
