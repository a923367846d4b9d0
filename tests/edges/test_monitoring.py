"""The controller's metrics, health notices and idle limit, against a scripted API server."""

import base64
import json
import re
import socket
import urllib.error
import urllib.request

import pytest
import yaml

from harness.cli import ROOT, eventually
from harness.debian import promtool
from harness.fleet import ago
from harness.keeper import Keeper, own_address

RULES = ROOT / "examples" / "monitoring"
HOME = "slipway-system"


@pytest.fixture
def fleet():
    with Keeper() as made:
        made.slice("np-0", 2)
        made.slice("np-1", 2)
        yield made


def scrape(address):
    try:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return opener.open(f"http://{address}/metrics", timeout=90).read().decode()
    except urllib.error.URLError:
        return ""


def test_promtool_accepts_the_alert_rules_and_each_fires_when_it_should():
    promtool("check", "rules", RULES / "alerts.yaml")
    promtool("test", "rules", RULES / "alerts-test.yaml")
    (group,) = yaml.safe_load((RULES / "alerts.yaml").read_text())["groups"]
    tests = yaml.safe_load((RULES / "alerts-test.yaml").read_text())["tests"]
    fired = {it["alert_rule_test"][-1]["alertname"] for it in tests}
    assert fired == {rule["alert"] for rule in group["rules"]}


def test_promtool_reads_the_metrics_and_the_rules_and_the_manual_name_only_those(slipway, fleet):
    fleet.queue("multislice-queue", 16, 8)
    uid = fleet.run("train", 2, ["np-0"])
    fleet.run("late", 2, age=600)
    fleet.run("odd", 2, ["np-1"])
    fleet.patch("JobSet", "odd", metadata={"annotations": {"slipway/device": 'a"b\\c'}})
    fleet.node("np-2", 0, 2, ready=False)
    fleet.validation(2)
    last = {"last.slipway/ops": json.dumps({"time": ago(1), "problem": "it answered 500"})}
    where = {"name": "slipway-destinations", "namespace": HOME, "annotations": last}
    fleet.put("ConfigMap", where, data={"ops": '{"format": 1}'})
    address, queue = f"{own_address()}:19090", '{queue="multislice-queue"'
    with fleet.running(slipway, flags=[f"--metrics-address={address}"]):
        fleet.await_ledger(uid)
        eventually(lambda: f'slipway_runs{queue},status="Running"}} 2' in scrape(address))
        fleet.fail("train", "train-slice-job-0-1-x")
        wanted = [
            "slipway_controller_active 1",
            f'slipway_runs{queue},status="Queued"}} 1',
            f'slipway_runs{queue},status="Failed"}} 1',
            f'slipway_longest_wait_seconds{queue},status="Queued"}} 6',
            'slipway_attempts_ended_total{ending="Failed",queue="multislice-queue"} 1',
            'slipway_chips{accelerator="tpu-v5p-slice",state="ready"} 16',
            'slipway_chips{accelerator="tpu-v5p-slice",state="not_ready"} 4',
            'slipway_chips_held{device="a\\"b\\\\c",queue="multislice-queue"} 8',
            'slipway_health_findings{reason="NodeNotReady"} 1',
            'slipway_validation_state{class="v5p-16",queue="multislice-queue"',
            'slipway_destination_failing{destination="ops"} 1',
        ]
        text = eventually(lambda: all(it in scrape(address) for it in wanted) and scrape(address))
    promtool("check", "metrics", stdin=text)
    assert "train" not in text

    def names(text):
        return set(re.findall(r"\bslipway_[a-z_]+", text)) - {"slipway_health"}

    documented = names((ROOT / "docs" / "monitoring.md").read_text())
    assert documented == names(text) | {"slipway_idle_runs_stopped_total"}
    assert names((RULES / "alerts.yaml").read_text()) <= names(text)


@pytest.mark.parametrize("address", ["9090", "127.0.0.1:0", ""])
def test_a_bad_address_is_refused(slipway, fleet, address):
    words = ("controller", "--context=scripted", f"--metrics-address={address}")
    assert "--metrics-address" in slipway.error(*words, **fleet.context(slipway.folder), expect=2)


def test_a_finding_is_posted_once_across_restarts(slipway, fleet, serve):
    # The webhook's name is one of a cluster, so the server stands in for a proxy.
    hook = serve(lambda request: {})
    slipway.env["http_proxy"] = hook.url
    where = {"name": "slipway-destinations", "namespace": HOME}
    stored = {"ops": '{"format": 1, "health": true, "cluster": "demo"}', "team": '{"format": 1}'}
    fleet.put("ConfigMap", where, data=stored)
    address = base64.b64encode(b"http://hook.hooks.svc.cluster.local/").decode()
    fleet.put("Secret", where, data=dict.fromkeys(stored, address))

    def episodes():
        data = (fleet.item("ConfigMap", "slipway-findings", HOME) or {}).get("data", {})
        return json.loads(data.get("journal", "{}")).get("episodes", {})

    def restart_once_found(node):
        """No controller is up for the minute that a finding must last."""
        known = len(episodes())
        fleet.node("np-1", node, 2, cordoned=True)
        with fleet.running(slipway):
            eventually(lambda: len(episodes()) > known)
        aged = {key: it | {"since": ago(61)} for key, it in episodes().items()}
        journal = json.dumps({"format": 1, "episodes": aged})
        fleet.put("ConfigMap", where | {"name": "slipway-findings"}, data={"journal": journal})
        with fleet.running(slipway):
            eventually(lambda: all(it["told"] == ["ops"] for it in episodes().values()))

    restart_once_found(0)
    restart_once_found(1)
    posts = [it.json["metadata"]["event_payload"] for it in hook.requests]
    cordons = [it for it in posts if it["reason"] == "NodeCordoned"]
    assert [(it["subjects"], it["cluster"]) for it in cordons] == [
        ("np-1-0", "demo"),
        ("np-1-1", "demo"),
    ]
    assert len({it["id"] for it in posts}) == len(posts)


def test_only_a_fresh_report_of_enough_idleness_stops_a_run(slipway, fleet):
    fleet.queue("vision", 8, 8, idle_limit="10m")
    uid = fleet.run("nap", 2, ["np-0"], queue="vision")

    def change(kind, name, **parts):
        stored = fleet.item(kind, name, "vision")
        fleet.record("MODIFIED", stored | {key: stored[key] | it for key, it in parts.items()})

    def notes():
        return fleet.item("JobSet", "nap", "vision")["metadata"]["annotations"]

    change("JobSet", "nap", metadata={"annotations": notes() | {"slipway/supervisor": "a-map"}})
    change("Pod", "nap-slice-job-0-0-x", status={"podIP": own_address()})
    with socket.create_server((own_address(), 18470)) as server, fleet.running(slipway):
        server.settimeout(90)
        with server.accept()[0] as line:

            def say(word, **idle):
                """The stall only shows when the controller has taken the report in."""
                report = {"format": 1, "attempts": [{"index": 0}], "idle": idle or None}
                report["stall"] = {"since": ago(9000), "summary": word}
                line.sendall(json.dumps(report).encode() + b"\n")
                eventually(lambda: word in notes().get("slipway/supervision", ""))

            say("silent but not idle")
            say("not for long enough", seconds=540, seen=ago(0))
            say("long ago", seconds=9000, seen=ago(600))
            say("and once more")
            assert "slipway/ended" not in notes()
            say("at last", seconds=600, seen=ago(0))
            eventually(
                lambda: (
                    fleet.item("Workload", "jobset-nap", "vision")["spec"].get("active") is False
                )
            )
    words = ("workload", "why", "nap", "--namespace=vision", "--context=scripted")
    answer = slipway.json(*words, **fleet.context(slipway.folder))
    assert (answer["status"], answer["reason"]) == ("Failed", "Idle")
    assert 'for 10m, and queue "vision" allows 10m' in answer["summary"]
    assert fleet.item("AuditRecord", f"stop-{uid}", "vision")["spec"]["name"] == "nap"


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--idle-limit=10", "duration of at least 30s"),
        ("--idle-limit=", "neither off"),
        ("--validate-every=5m", "duration of at least 1h"),
        ("--validation-image=python:3.12", "not validated on a schedule"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(slipway, flag, words):
    place = ("--project=p", "--zone=us-central1-a", "--cluster=c", "--dry-run", "--offline")
    create = ("queue", "create", "vision", "--quota=v5p-16=1")
    assert words in slipway.error(*create, flag, *place, expect=2)
