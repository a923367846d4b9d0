"""Commands that go on when one of Google's APIs is off or over its limit, or a node lacks lines."""

import base64

import pytest

from harness.scripted import PLACE, in_turn
from harness.server import Identity, google_error

API_OFF = (403, {"error": {"message": "Off.", "details": [{"reason": "SERVICE_DISABLED"}]}})


@pytest.fixture
def replies(slipway, serve, tmp_path):
    """Replies by how the path ends, of Google and of its one cluster, which is otherwise empty."""

    def empty(request):
        if "watch" in request.query:
            return b'{"type": "ERROR", "object": {"kind": "Status", "code": 410}}\n'
        if any(map(request.path.endswith, table)):
            return answer(request)
        is_list = request.path.endswith(("volumes", "storages", "queues", "workloads"))
        return {"items": []} if is_list else (404, {"kind": "Status", "message": "not found"})

    identity = Identity(tmp_path, "cluster")
    cluster = {
        "name": "c",
        "location": "us-east5",
        "endpoint": serve(empty, identity=identity).host,
        "masterAuth": {
            "clusterCaCertificate": base64.b64encode(identity.certificate.encode()).decode()
        },
    }
    table = {"us-east5/clusters/c": cluster}

    def answer(request):
        found = (reply for ending, reply in table.items() if request.path.endswith(ending))
        reply = next(found, google_error(404, "NOT_FOUND", "no such thing"))
        return reply(request) if callable(reply) else reply

    url = serve(answer).url
    slipway.env["CLOUDSDK_AUTH_ACCESS_TOKEN"] = "a-token"
    for service in ("CLOUDRESOURCEMANAGER", "CONTAINER", "LOGGING", "SERVICEUSAGE", "STORAGE"):
        slipway.env[f"CLOUDSDK_API_ENDPOINT_OVERRIDES_{service}"] = url
    return table


def test_a_bucket_is_granted_without_resource_manager(slipway, replies):
    words = ("storage", "create", "data", "--type=gcsfuse", "--bucket=data", "--mount-point=/data")
    words += (*PLACE, "--dry-run", "-o=json")
    replies["v1/projects/p"] = API_OFF
    assert "enable that API" in slipway(*words, expect=1).stdout
    replies["services/container.googleapis.com"] = {"parent": "projects/4242"}
    assert "principal://iam.googleapis.com/projects/4242/" in slipway(*words).stdout


def test_logs_wait_out_cloud_loggings_limit(slipway, replies):
    entry = {"timestamp": "2026-01-01T00:00:00Z", "textPayload": "kept"}
    entry["resource"] = {"labels": {"pod_name": "gone-abcde"}}
    limited = google_error(429, "RESOURCE_EXHAUSTED", "Quota exceeded: Read requests per minute")
    # As many refusals as any one request is tried.
    replies["entries:list"] = in_turn(*[limited] * 6, {"entries": [entry]})
    result = slipway("workload", "logs", "gone", *PLACE)
    assert result.stdout == "kept\n"
    assert "60 reads a minute" in result.stderr


def test_lines_are_read_without_their_labels(slipway, replies):
    entry = {"timestamp": "2026-01-01T00:00:00Z", "textPayload": "kept"}
    entry["resource"], asked = {"labels": {"pod_name": "gone-abcde"}}, []
    replies["entries:list"] = lambda request: asked.append(request) or {"entries": [entry]}
    assert slipway("workload", "logs", "gone", *PLACE).stdout == "kept\n"
    assert asked[-1].query["fields"].endswith("sourceLocation,resource/labels/pod_name)")


def stamp(number):
    """A line's number is its minute. Those from 100 on all share the third."""
    return f"2026-01-01T00:{number if number < 100 else 3:02}:00.5Z"


def on_node(*minutes):
    return "".join(f"{stamp(it)} line {it}\n" for it in minutes).encode()


def read_log(slipway, replies, kept, *from_node, flags=()):
    """Cloud Logging has `kept`, and the node gives each reply in turn, of a pod with no wrapper."""
    left = list(from_node)

    def is_over():
        return len(left) == 1

    def pods(_):
        state = {"terminated" if is_over() else "running": {"startedAt": "2026-01-01T00:00:00Z"}}
        status = {"containerStatuses": [{"name": "main", "state": state}]}
        pod = {"metadata": {"name": "w-abcde", "uid": "p"}, "status": status}
        return {"items": [pod | {"spec": {"containers": [{"name": "main"}]}}]}

    def entries(request):
        source = {"resource": {"labels": {"pod_name": "w-abcde"}}}
        found = [source | {"timestamp": stamp(it), "textPayload": f"line {it}"} for it in kept]
        return {"entries": found[:: -1 if "desc" in request.json["orderBy"] else 1]}

    replies["/pods"], replies["entries:list"] = pods, entries
    replies["/log"] = lambda _: left[0] if is_over() else left.pop(0)
    replies["/jobsets/w"] = lambda _: {
        "metadata": {"name": "w", "namespace": "default", "uid": "u", "resourceVersion": "1"},
        "spec": {"replicatedJobs": [{"name": "slice-job", "replicas": 1}]},
        "status": {"conditions": [{"type": "Completed", "status": str(is_over())}]},
    }
    result = slipway("workload", "logs", "w", *PLACE, *flags)
    return [int(it.removeprefix("line ")) for it in result.stdout.splitlines()], result.stderr


def test_a_log_that_starts_late_is_compared_with_cloud_logging(slipway, replies):
    assert read_log(slipway, replies, [], on_node(0, 4)) == ([0, 4], "")
    assert read_log(slipway, replies, [3, 4], on_node(3, 4)) == ([3, 4], "")
    assert read_log(slipway, replies, [1, 2, 3], on_node(3, 4))[0] == [1, 2, 3, 4]
    assert read_log(slipway, replies, [1, 2, 3], on_node(3, 4), flags=["--tail=3"])[0] == [2, 3, 4]
    for kept in ([], [1]):
        lines, remarks = read_log(slipway, replies, kept, on_node(3, 4))
        assert (lines, "may be cut short" in remarks) == ([*kept, 3, 4], True)


@pytest.mark.parametrize("count", [300, 3000])
def test_no_line_is_doubled_when_many_share_the_time_of_the_seam(slipway, replies, count):
    lines = [1, *range(100, 100 + count)]
    assert read_log(slipway, replies, lines, on_node(*lines[5:]))[0] == lines


def test_no_line_is_doubled_when_a_log_is_out_of_order_at_a_seam(slipway, replies):
    from_node = (on_node(0, 2, 1), on_node(4, 5))
    lines, _ = read_log(slipway, replies, range(5), *from_node, flags=["--follow"])
    assert lines == [0, 2, 1, 3, 4, 5]


def test_a_follower_gets_what_was_rotated_while_it_was_away(slipway, replies):
    from_node = (on_node(0, 1), on_node(4, 5))
    lines, remarks = read_log(slipway, replies, range(5), *from_node, flags=["--follow"])
    assert (lines, "cut short" in remarks) == ([0, 1, 2, 3, 4, 5], False)
