"""`workload stacks`, against an API server that answers for the supervisors."""

import base64
import hashlib
import json

import pytest

from harness.workloads import ScriptedCluster

PASSWORD = "hunter2hunter2"
WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


def stacks_of(index, function):
    text = f"Process 7 (python3)\n  Main thread\n    {function} (/{PASSWORD}/auth/token.py:9)\n"
    return {"worker": {"job": 0, "index": index}, "pod": f"w-{index}", "stacks": text}


def pod(index):
    labels = {"batch.kubernetes.io/job-completion-index": str(index)}
    status = {"name": "main", "state": {"running": {}}}
    return {
        "kind": "Pod",
        "metadata": {"name": f"w-{index}", "uid": f"w-{index}", "labels": labels},
        "spec": {"containers": [{"name": "main"}]},
        "status": {"containerStatuses": [status]},
    }


class Supervised(ScriptedCluster):
    """`answers` has the workers that each pod's supervisor tells of. Other pods have none."""

    def __init__(self, answers, annotations=("slipway/supervisor",), **options):
        self.answers = answers
        container = {"name": "main", "env": [{"name": "DB_PASSWORD", "value": PASSWORD}]}
        template = {"spec": {"containers": [container]}}
        job = {"spec": {"parallelism": 3, "completions": 3, "template": template}}
        job_set = {
            "kind": "JobSet",
            "metadata": {"name": "w", "uid": "u", "annotations": dict.fromkeys(annotations, "1")},
            "spec": {"replicatedJobs": [{"name": "slice-job", "replicas": 1, "template": job}]},
        }
        super().__init__([job_set, *map(pod, range(3))], **options)

    def answer(self, request):
        if not request.path.endswith("/portforward"):
            return super().answer(request)
        if self.answers is None:
            return 403, {"kind": "Status", "message": "me cannot get pods/portforward"}
        workers = self.answers.get(request.path.split("/")[-2])
        said = b"\0" + json.dumps({"workers": workers}).encode() + b"\n"
        # Each channel opens with the port's number.
        messages = [b"\0\x26\x48", b"\1\x26\x48", said if workers else b"\1connection refused"]
        frames = b"".join(
            b"\x82" + (bytes([len(it)]) if len(it) < 126 else b"\x7e" + len(it).to_bytes(2)) + it
            for it in messages
        )
        key = request.headers["Sec-WebSocket-Key"] + WEBSOCKET_GUID
        headers = {
            "Upgrade": "websocket",
            "Connection": "Upgrade",
            "Sec-WebSocket-Accept": base64.b64encode(hashlib.sha1(key.encode()).digest()).decode(),
            "Sec-WebSocket-Protocol": "v4.channel.k8s.io",
        }
        return 101, frames, headers

    def asked(self):
        return sorted({it.path.split("/")[-2] for it in self.requests if "portforward" in it.path})


def stacks(slipway, cluster, *words, **options):
    context = cluster.context(slipway.folder)
    return slipway("workload", "stacks", "w", "--context=scripted", *words, **context, **options)


def test_the_odd_worker_comes_first_and_secrets_are_masked(slipway):
    all_three = [stacks_of(0, "get_token"), stacks_of(1, "fetch\x1b[2J"), stacks_of(2, "get_token")]
    with Supervised({"w-0": all_three}) as cluster:
        text = stacks(slipway, cluster).stdout
        assert cluster.asked() == ["w-0"]
        document = json.loads(stacks(slipway, cluster, "-o", "json").stdout)
    assert text.startswith("1 of 3 workers (0/1):\n")
    assert "2 of 3 workers (0/0, 0/2):\n" in text
    assert "get_token (/<masked>/auth/token.py:9)\n" in text
    assert "\x1b" not in text
    assert PASSWORD not in text + json.dumps(document)
    assert (document["name"], document["id"], document["odd_worker"]) == ("w", "u", "0/1")
    assert document["groups"][0]["workers"] == [{"worker": "0/1", "pod": "w-1"}]


def test_workers_that_have_not_joined_the_first_are_asked_one_by_one(slipway):
    unjoined = {"worker": {"job": 0, "index": 1}, "problem": "not connected"}
    answers = {"w-0": [stacks_of(0, "step"), unjoined], "w-1": [stacks_of(1, "step")]}
    with Supervised(answers) as cluster:
        text = stacks(slipway, cluster, expect=1).stdout
        assert cluster.asked() == ["w-0", "w-1", "w-2"]
    assert "1 of 3 workers (0/2):\n  no stacks: its supervisor did not answer\n" in text
    assert "2 of 3 workers (0/0, 0/1):" in text


@pytest.mark.parametrize(
    ("options", "words", "asked"),
    [
        ({"answers": {}, "annotations": ()}, "submitted without slipway's supervisor", 0),
        ({"answers": {}}, 'no supervisor of workload "w" answered', 3),
        ({"answers": None}, "me cannot get pods/portforward", 1),
    ],
)
def test_it_says_why_there_are_no_stacks(slipway, options, words, asked):
    with Supervised(**options) as cluster:
        said = stacks(slipway, cluster, expect=1)
        assert len(cluster.asked()) == asked
    assert (words in said.stderr, said.stdout) == (True, "")
