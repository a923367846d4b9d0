"""A scripted API server with watches, which holds slices and runs of any number and any name."""

import base64
import datetime
import hashlib
import json
import re
import threading
from operator import gt, lt

from harness.server import HANG_UP
from harness.workloads import ScriptedCluster, plural

DEFAULT_QUEUE = "multislice-queue"
TPU = "google.com/tpu"
TOPOLOGIES = {2: "2x2x2", 4: "2x2x4", 16: "4x4x4", 64: "4x8x8"}


def ago(seconds):
    time = datetime.datetime.now(datetime.UTC) - datetime.timedelta(seconds=seconds)
    return time.strftime("%Y-%m-%dT%H:%M:%SZ")


def matches(item, space, query):
    labels = item["metadata"].get("labels", {})
    selector, compared = query.get("labelSelector", ""), r"([^,]+?)(!=|<|>)([^,]*)"
    for key, sign, value in re.findall(compared, selector):
        if sign == "!=":
            holds = labels.get(key) != value
        else:
            holds = key in labels and {"<": lt, ">": gt}[sign](int(labels[key]), int(value))
        if not holds:
            return False
    terms = re.findall(r"([^,= ]+)(?:=([^,]*)| in \((.*?)\))?", re.sub(compared, "", selector))
    field, _, name = query.get("fieldSelector", "").partition("=")
    if field == "metadata.name" and name != item["metadata"]["name"]:
        return False
    return space in ("", item["metadata"].get("namespace")) and all(
        key[1:] not in labels
        if key.startswith("!")
        else key in labels and (not value + values or labels[key] in (value + values).split(","))
        for key, value, values in terms
    )


def merged(item, changes):
    if not (isinstance(item, dict) and isinstance(changes, dict)):
        return changes
    return item | {key: merged(item.get(key), value) for key, value in changes.items()}


class Fleet(ScriptedCluster):
    """It refuses every change.

    With `private`, its user sees that namespace and the `shared` ones, the `public` kinds, and
    ConfigMaps by name.
    """

    def __init__(self):
        self.held, self.events, self.logs = {}, [], {}
        # What each pod's supervisor answers, and the status with which a collection is refused.
        self.reports, self.refused = {}, {}
        self.changed = threading.Condition()
        self.is_down, self.log_time = False, ago(9)
        self.private, self.shared, self.public = None, set(), {"clusterqueues"}
        super().__init__([])

    def put(self, kind, metadata, **rest):
        self.record("MODIFIED", {"kind": kind, "metadata": metadata, **rest})

    def patch(self, kind, name, **changes):
        self.record("MODIFIED", merged(self.held[plural(kind)]["default", name], changes))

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

    def watch(self, collection, space, query):
        seen = int(query["resourceVersion"])
        while not self.is_down:
            with self.changed:
                if seen == len(self.events):
                    self.changed.wait(1)
                news, seen = self.events[seen:], len(self.events)
            for kind, event in news:
                if kind == collection and matches(event["object"], space, query):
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
        is_public = collection in self.public or (collection == "configmaps" and name)
        is_hidden = self.private not in (None, space) and space not in self.shared and not is_public
        if request.method != "GET" or is_hidden:
            return 403, {"kind": "Status", "message": f"{collection} is forbidden to ana"}
        if collection in self.refused:
            return self.refused[collection], {"kind": "Status"}
        if "watch" in request.query:
            return self.watch(collection, space, request.query)
        if name[1:] == ["log"]:
            lines = self.logs.get(name[0], [])[-int(request.query.get("tailLines", 0)) :]
            return "".join(f"{self.log_time} {line}\n" for line in lines).encode()
        if name[1:] == ["portforward"]:
            return self.forward(name[0], request)
        with self.changed:
            held = self.held.get(collection, {})
            if name:
                return held.get((space or None, name[0]), (404, {"kind": "Status"}))
            items = [item for item in held.values() if matches(item, space, request.query)]
            return {"items": items, "metadata": {"resourceVersion": str(len(self.events))}}

    def forward(self, pod, request):
        """The pod's report comes unasked, after each channel has given the port's number."""
        key = request.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        accept = base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
        headers = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Accept": accept}
        said = self.reports.get(pod)
        line = said if isinstance(said, bytes) else json.dumps(said).encode() + b"\n"
        messages = [b"\0\x26\x48", b"\1\x26\x48", b"\0" + line if said else b"\1refused"]
        frames = b"".join(
            b"\x82" + (bytes([len(it)]) if len(it) < 126 else b"\x7e" + len(it).to_bytes(2)) + it
            for it in messages
        )
        return 101, frames + b"\x88\0", headers

    def controller(self, is_up):
        spec = {"holderIdentity": "it", "leaseDurationSeconds": 3600}
        metadata = {"name": "slipway-controller", "namespace": "slipway-system"}
        self.put("Lease", metadata, spec=spec | {"renewTime": ago(0 if is_up else 9000)})

    def supervise(self, name, max_restarts):
        notes, policy = {"slipway/supervisor": "a-map"}, {"maxRestarts": max_restarts}
        self.patch("JobSet", name, metadata={"annotations": notes}, spec={"failurePolicy": policy})

    def close(self):
        self.is_down = True
        super().close()

    def node(self, pool, index, hosts, ready=True, cordoned=False, message="", version="v1.33"):
        labels = {
            "cloud.google.com/gke-nodepool": pool,
            "cloud.google.com/gke-tpu-accelerator": "tpu-v5p-slice",
            "cloud.google.com/gke-tpu-topology": TOPOLOGIES[hosts],
            "node.kubernetes.io/instance-type": "ct5p-hightpu-4t",
            "slipway/simulated": "true",
        }
        condition = {"type": "Ready", "status": str(ready), "message": message}
        self.put(
            "Node",
            {"name": f"{pool}-{index}", "labels": labels},
            spec={"unschedulable": cordoned},
            status={
                "allocatable": {TPU: "4"},
                "conditions": [condition],
                "nodeInfo": {"kubeletVersion": version},
            },
        )

    def slice(self, pool, hosts):
        for index in range(hosts):
            self.node(pool, index, hosts)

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

    def validation(self, hosts, slow=(), age=60, user="ana", detail="it is slow"):
        """The record of a validation of the slices of that size, which convicts the `slow`."""
        name = f"v5p-{8 * hosts}"
        nodes = [
            node
            for (_, node), item in self.held["nodes"].items()
            if TOPOLOGIES[hosts] in item["metadata"]["labels"].values()
        ]

        def finding(verdict, text, where, advice=None):
            counted = {"hosts": len(where), "nodes": where[:50]}
            return {"verdict": verdict, "detail": text, "next": advice, **counted}

        verdict = "fail" if slow else "simulated"
        rates = {it: 90 if it in slow else 440 + at % 7 for at, it in enumerate(nodes)}
        speed = [finding("fail", detail, list(slow), "cordon it")] if slow else []
        speed.append(finding("simulated", "keeps up", [it for it in nodes if it not in slow]))
        latest = {
            "format": 1,
            "id": ago(age).replace(":", "").lower() + f"-{hosts}",
            "time": ago(age),
            "class": name,
            "queue": DEFAULT_QUEUE,
            "verdict": verdict,
            "fingerprint": {"node_version": ["v1.33"]},
            "bad_nodes": list(slow),
        }
        record = latest | {
            "user": user,
            "level": "quick",
            "driver_owner": "gke",
            "service_account": "xpk-sa",
            "images": ["jax@sha256:0"],
            "checks": [
                {
                    "name": "dns",
                    "verdict": "pass",
                    "findings": [finding("pass", "resolves", nodes)],
                },
                {
                    "name": "speed",
                    "verdict": verdict,
                    "findings": speed,
                    "measurements": {"TFLOPS": rates},
                },
            ],
        }
        own = {"name": f"slipway-validation-{latest['id']}", "namespace": "default"}
        labels = {"slipway/validation": "true"}
        self.put("ConfigMap", own | {"labels": labels}, data={"record": json.dumps(record)})
        latest["failures"] = {it: ["speed"] for it in slow}
        data = self.held["configmaps"].get(("default", "slipway-readiness"), {}).get("data", {})
        data = data | {f"{name}_{DEFAULT_QUEUE}": json.dumps(latest)}
        self.put("ConfigMap", own | {"name": "slipway-readiness"}, data=data)
        return latest["id"]

    def run(self, name, hosts, pools=(), queue=DEFAULT_QUEUE, parked=False, **more):
        """It runs on `pools`, or else waits. `more` has any user, priority, age, command or uid."""
        space = "default" if queue == DEFAULT_QUEUE else queue
        uid = more.get("uid", f"id-{space}-{name.encode().hex()}")
        created = ago(more.get("age", 60))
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
            "ownerReferences": [{"kind": "JobSet", "name": name, "uid": uid}],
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
                    "jobset.sigs.k8s.io/job-global-index": str(number),
                    "jobset.sigs.k8s.io/restart-attempt": "0",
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
