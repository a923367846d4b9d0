"""`slipway dashboard` in real Chromium, in front of a scripted cluster."""

import datetime
import http.client
import json
import re
import socket
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from harness.browser import expect, opened, running_dashboard
from harness.fleet import DEFAULT_QUEUE, Fleet, ago

MARKUP = "<img src=x onerror=alert(1)><b class=planted>bold"


@pytest.fixture
def fleet():
    """Of three slices, `train` has two; `urgent` came after `early`, but goes first."""
    with Fleet() as fleet:
        for number in range(3):
            fleet.slice(f"np-{number}", 4)
        fleet.queue(DEFAULT_QUEUE, quota=32, used=32)
        fleet.queue("research", quota=16, used=0, approvers=["user:ben"])
        fleet.run("train", 4, ["np-0", "np-1"], age=900)
        fleet.run("early", 4, age=600, user="ben")
        fleet.run("urgent", 4, age=300, priority=750)
        yield fleet


@pytest.fixture
def start(slipway, fleet):
    with ExitStack() as stack:
        yield lambda *flags, **options: stack.enter_context(
            running_dashboard(
                slipway, "--context=scripted", *flags, **fleet.context(slipway.folder), **options
            )
        )


def ask(url, method="GET", **headers):
    address = urlsplit(url)
    connection = http.client.HTTPConnection(address.netloc)
    connection.request(method, f"{address.path}?{address.query}", headers=headers)
    reply = connection.getresponse()
    return reply.status, reply.read().decode(), reply.headers


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def test_only_its_own_page_with_the_token_gets_an_answer(start, fleet):
    parked = fleet.run("new", 4, queue="research", parked=True)
    url, other = start(), start(command=("ops", "dashboard"))
    address = urlsplit(url)
    root = f"http://{address.netloc}"
    assert address.hostname == "127.0.0.1"
    assert re.fullmatch("/[0-9a-f]{32}/", address.path)
    assert "train" in ask(url + "api/board", Origin=root)[1]
    status, _, headers = ask(url, Host="localhost:8000")
    assert status == 200
    assert "default-src 'none'" in headers["Content-Security-Policy"]

    approve = f"api/approve?id={parked}"
    foreign = [{"Host": it} for it in ("a.example", "127.0.0.1.a.example", "localhost:1.a.example")]
    foreign += [{"Origin": it} for it in ("http://a.example", "null", "http://127.0.0.1:9", "")]
    for method, path in [("GET", ""), ("GET", "app.js"), ("GET", "api/board"), ("POST", approve)]:
        for start_of in ("/", urlsplit(other).path, address.path[:-2] + "/"):
            status, text, _ = ask(root + start_of + path, method)
            assert (status, "token" in json.loads(text)["error"]["cause"]) == (403, True)
        for headers in foreign:
            assert ask(url + path, method, **headers)[0] == 403, headers
    assert ask(url + approve)[0] == 404
    assert ask(url + "../../etc/passwd")[0] == 404
    assert ask(url + "api/use?since=soon")[0] == 400
    assert "was not found" in ask(url + "api/stop?id=new", "POST")[1]
    assert "was not found" in ask(url + "api/validation?id=../../secrets/x")[1]
    assert [it for it in fleet.requests if it.method in ("PATCH", "DELETE")] == []
    # The same request does get through with the token, so the refusals above were the gate's.
    assert "forbidden to ana" in ask(url + approve, "POST", Origin=root)[1]
    assert [it.path.split("/")[-1] for it in fleet.requests if it.method == "PATCH"] == ["new"]


def test_a_bad_or_taken_port_is_refused(slipway, start):
    assert "--port" in slipway.error("dashboard", "--context=none", "--port=65536", expect=2)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    assert urlsplit(start("--port", port)).port == port
    assert "in use" in slipway.error("dashboard", "--context=none", "--port", port)


def test_the_map_follows_the_watches_and_owns_up_to_an_outage(browser, start, fleet):
    with opened(browser, start()) as page:
        slices = page.locator(".slice")
        expect(slices.locator("footer")).to_have_text(["train", "train", "idle"])
        expect(page.locator(".tile b")).to_have_text(["32 / 48", "12 / 12", "1", "2", "0"])

        fleet.node("np-0", 1, 4, ready=False, message="it went quiet")
        fleet.node("np-1", 0, 4, cordoned=True)
        fleet.remove("Node", "np-1-3")
        fleet.run("early", 4, ["np-2"])
        expect(slices.locator("footer")).to_have_text(["brokentrain", "brokentrain", "early"])
        expect(slices.nth(0).locator(".down")).to_have_attribute("title", re.compile("went quiet"))
        expect(slices.nth(1).locator(".ailing")).to_have_attribute("title", re.compile("cordoned"))
        expect(slices.nth(1).locator(".down")).to_have_attribute("title", "missing")
        lists = [
            it for it in fleet.requests if it.path.endswith("/nodes") and "watch" not in it.query
        ]
        assert len(lists) == 1

        page.get_by_text("3 in trouble").click()
        expect(slices).to_have_count(2)
        slices.first.get_by_role("heading").click()
        expect(region(page, "Hosts").locator("tbody tr").first).to_contain_text("np-0-1")

        fleet.is_down = True
        expect(page.get_by_role("status")).to_have_text("Out of date")
        fleet.is_down = False
        expect(page.get_by_role("status")).to_have_text("Live")


def test_a_stalled_run_shows_with_no_controller_and_with_its_last_attempts_log(
    browser, start, fleet
):
    leader, mark = "train-slice-job-0-0-x", "slipway: attempt 1 starts in place"
    fleet.supervise("train", max_restarts=1)
    fleet.logs = {leader: ["XPK Start: now", "step 1", mark, "step 2"]}
    stall = {"since": ago(30), "summary": "no step for 30 s"}
    fleet.reports[leader] = {"format": 1, "pods": leader, "restarts": 1, "stall": stall}
    with opened(browser, start()) as page:
        page.keyboard.press("3")
        row = page.locator(".runs tbody tr").first
        expect(row.locator(".badge")).to_have_text("Stalled")
        expect(row).to_contain_text("no step for 30 s")
        row.click()
        expect(page.locator(".log")).to_have_text(f"{mark}\nstep 2")


def test_queues_and_runs_by_keyboard_agree_with_why(browser, start, fleet, slipway):
    fleet.run(
        "early", 4, queue="research", parked=True, command="python plan.py API_TOKEN=hunter2222"
    )
    fleet.logs = {"train-slice-job-0-0-x": ["step 1"], "train-slice-job-1-2-x": ["step 7"]}
    why = slipway.json(
        "workload", "why", "early", "--context=scripted", **fleet.context(slipway.folder)
    )
    with opened(browser, start(), color_scheme="light") as page:
        expect(page).to_have_title("(1) scripted · slipway")
        page.keyboard.press("2")
        default = page.get_by_role("article", name=DEFAULT_QUEUE)
        expect(default).to_contain_text("32 / 32 chips")
        expect(region(default, "Holding quota").locator("b")).to_have_text(["train"])
        line = [*(it["name"] for it in why["line"]["ahead"]), "early"]
        assert line == ["urgent", "early"]
        expect(region(default, "Queued for v5p-32").locator("b")).to_have_text(line)
        for key in ("j", "j", "j", "Enter"):
            page.keyboard.press(key)
        expect(region(page, "Why")).to_contain_text(why["summary"])

        # Its namesake in another namespace, which the cluster does not let this user approve.
        page.keyboard.press("j")
        expect(region(page, "It would run")).to_contain_text("plan.py API_TOKEN=<masked>")
        expect(region(page, "It would run")).to_contain_text("jobset early --namespace research")
        page.keyboard.press("a")
        expect(page.get_by_role("dialog")).to_contain_text("values are masked")
        page.get_by_role("dialog").get_by_role("button", name="Approve").click()
        expect(page.locator("#toasts")).to_contain_text("forbidden to ana")

        page.keyboard.press("Escape")
        page.keyboard.press("3")
        names = page.locator(".runs .name")
        expect(names).to_have_text(["early", "train", "urgent", "early"])
        page.keyboard.type("/runn\n\n")
        expect(names).to_have_text(["train"])
        expect(page.locator(".log")).to_have_text("step 1")
        page.get_by_label("Slice").fill("1")
        page.get_by_label("Worker", exact=True).fill("2")
        page.keyboard.press("Escape")
        expect(page.locator(".log")).to_have_text("step 7")
        expect(region(page, "Workers").locator("tbody tr")).to_have_count(8)

        expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")
        page.keyboard.press("t")
        page.reload()
        expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 23)")
        expect(region(page, "Timeline")).to_contain_text("Admitted")
        fleet.remove("JobSet", "train", "default")
        expect(page.get_by_role("complementary")).to_contain_text("has left the cluster")


def test_readiness_follows_validations_and_upgrades_as_the_command_does(
    browser, start, fleet, slipway
):
    def state_is(wanted):
        expect(card.locator("h2 .badge")).to_have_text(wanted)
        told = slipway.json(
            "cluster", "readiness", "--context=scripted", **fleet.context(slipway.folder)
        )
        (standing,) = told["classes"]
        assert standing["state"] == wanted
        expect(card).to_contain_text(standing["reason"] or "validated")

    with opened(browser, start()) as page:
        page.get_by_role("button", name="readiness").click()
        card = page.get_by_role("article", name=f"v5p-32/{DEFAULT_QUEUE}")
        state_is("unvalidated")
        fleet.validation(4, age=600)
        fleet.validation(4, slow=["np-2-1"], age=300)
        state_is("fail")
        expect(card.locator("tbody .badge")).to_have_text(["fail", "simulated"])

        card.get_by_text("1 bad host: np-2-1").click()
        expect(page.locator(".slice h4")).to_have_text(["np-2"])
        expect(page.get_by_role("main").locator("h3")).to_have_text(re.compile("^v5p-32.*fail$"))
        expect(page.locator(".slice .convicted")).to_have_attribute("title", re.compile("^np-2-1"))
        page.locator(".slice h4").click()
        region(page, "Hosts").get_by_text("failed the speed check").click()
        checks = region(page, "Checks")
        expect(checks.locator("h4")).to_have_text(["speedfail", "dnspass"])
        expect(checks).to_contain_text("it is slow (np-2-1)Next: cordon it")
        expect(checks.locator("rect")).to_have_count(12)
        expect(checks.locator("rect.failed")).to_have_text(["np-2-1: 90 TFLOPS"])
        expect(region(page, "Record")).to_contain_text("jax@sha256:0")

        page.get_by_label("Filter").fill("")
        fleet.validation(4, age=0)
        expect(page.locator(".slice .convicted")).to_have_count(0)
        page.get_by_role("button", name="readiness").click()
        state_is("simulated")
        fleet.node("np-0", 0, 4, version="v1.34")
        state_is("stale")

        # One record that cannot be read hides neither the others nor the verdict.
        newer = {"name": "x", "namespace": "default", "labels": {"slipway/validation": "true"}}
        fleet.put("ConfigMap", newer, data={"record": '{"format": 2}'})
        expect(page.get_by_role("main")).to_contain_text("a newer slipway wrote it")
        expect(card.locator("tbody tr")).to_have_count(3)


def test_markup_in_names_and_logs_stays_text(browser, start, fleet):
    fleet.slice(MARKUP, 2)
    fleet.node(MARKUP, 0, 2, ready=False, message=MARKUP)
    fleet.queue("research", quota=16, used=0, description=MARKUP)
    fleet.run(MARKUP, 2, [MARKUP], user=MARKUP)
    fleet.run("new", 4, queue="research", parked=True, user=MARKUP, command=MARKUP)
    fleet.validation(2, slow=[f"{MARKUP}-1"], user=MARKUP, detail=MARKUP)
    fleet.logs = {"train-slice-job-0-0-x": [MARKUP, "1%\r\x1b[31m99%\x1b[0m"]}
    with opened(browser, start()) as page:

        def check(where):
            expect(where).to_contain_text(MARKUP)
            assert page.locator(".planted, img[src=x]").count() == 0

        check(page.locator(".slice footer").filter(has_text="bold"))
        page.locator(".slice h4").filter(has_text="bold").click()
        check(region(page, "Hosts").locator(".bad").first)
        page.keyboard.press("4")
        check(page.get_by_role("main").locator("tbody tr"))
        page.get_by_role("main").locator("tbody tr").click()
        check(region(page, "Checks"))
        page.keyboard.press("2")
        check(page.get_by_role("article", name="research"))
        page.keyboard.press("3")
        check(page.locator(".runs .name").filter(has_text="bold"))
        page.locator(".runs").get_by_text("train", exact=True).click()
        check(page.locator(".log"))
        assert page.locator(".log").text_content() == f"{MARKUP}\n99%"
        page.locator(".runs").get_by_text("new", exact=True).click()
        check(region(page, "It would run"))
        check(region(page, "Timeline"))
        page.keyboard.press("x")
        check(page.get_by_role("dialog"))


def test_use_and_interruptions_are_plotted(browser, start, serve):
    def prometheus(request):
        query, result = request.query["query"], []
        if query.startswith("count by (cluster_name"):
            result = [{"metric": {"cluster_name": "scripted"}, "value": [0, "1"]}]
        elif "node_interruption_count" in query:
            kind = {"interruption_type": "PreemptionEvent", "interruption_reason": "AutoRepair"}
            result = [{"metric": {"group": "np-1", **kind}, "value": [0, "4"]}]
        elif "node_accelerator_duty_cycle" in query:
            end = datetime.datetime.fromisoformat(request.query.get("end", ago(0))).timestamp()
            step = int(request.query.get("step", "0s")[:-1])
            for part, whole, older, newer in [("top", 120, 40, 80), ("bottom", 2, 1, 1)]:
                values = [[end - step, str(older)], [end, str(newer)]]
                series = {"metric": {"group": "np-0", "part": part}}
                result.append(series | ({"values": values} if step else {"value": [0, str(whole)]}))
        return {"status": "success", "data": {"result": result}}

    server = serve(prometheus)
    with opened(browser, start("--prometheus", server.url)) as page:
        page.get_by_role("button", name="use").click()
        duty = page.get_by_role("figure", name="Duty cycle")
        expect(duty.locator("figcaption b")).to_have_text("60%")
        assert [bar.get_attribute("height") for bar in duty.locator("rect").all()] == ["40", "80"]
        interruptions = page.get_by_role("figure", name="Interruptions")
        expect(interruptions).to_contain_text("PreemptionEvent (AutoRepair)4 hosts")
        expect(page.get_by_role("figure", name="Chip memory").locator("b")).to_have_text("–")  # noqa: RUF001

        with page.expect_response(re.compile("since=1h")):
            page.get_by_role("button", name="1h", exact=True).click()
        assert any(it.query.get("step") == "150s" for it in server.requests)
        page.get_by_label("Filter").fill("np-0")
        expect(interruptions).to_contain_text("The filter hides 1")


def test_a_member_of_one_team_sees_that_team_and_is_told_what_is_hidden(browser, start, fleet):
    fleet.run("ours", 4, queue="research")
    fleet.validation(4, slow=["np-2-1"])
    fleet.private = "research"
    with opened(browser, start()) as page:
        expect(page.locator("[data-absence=forbidden]")).to_contain_text(
            "nodes is forbidden to ana"
        )
        page.keyboard.press("3")
        expect(page.locator(".runs .name")).to_have_text(["ours"])
        expect(page.get_by_role("status")).to_have_text("Live")

        # As a queue's role has it: the nodes and the latest verdicts, but not the records.
        fleet.public.add("nodes")
        page.keyboard.press("4")
        expect(page.get_by_role("main")).to_contain_text("1 bad host: np-2-1")
        expect(page.get_by_role("main")).to_contain_text("configmaps is forbidden to ana")
        expect(page.get_by_role("alert")).to_have_text("")


def test_among_4096_hosts_and_2000_runs_a_change_sends_and_draws_only_itself(browser, start, fleet):
    for number in range(3):
        for index in range(4):
            fleet.remove("Node", f"np-{number}-{index}")
    for number in range(256):
        fleet.slice(f"big-{number}", 16)
    for number in range(2000 - 3):
        fleet.run(f"run-{number}", 16)
    url = start()
    with opened(browser, url) as page:
        expect(page.locator(".slice .host")).to_have_count(4096)
        version = json.loads(ask(url + "api/board")[1])["version"]
        page.locator(".slice").evaluate_all("all => all.forEach(it => it.classList.add('old'))")
        fleet.node("big-7", 3, 16, ready=False)
        expect(page.locator(".slice:not(.old) h4")).to_have_text(["big-7"])
        news = json.loads(ask(f"{url}api/board?after={version}")[1])["sections"]
        assert {name: list(rows) for name, rows in news.items()} == {
            "hosts": sorted(f"big-7-{index}" for index in range(16)),
            "pools": ["big-7"],
            "totals": ["cluster"],
            "findings": ["NodeNotReady/big-7-3", "SliceIncomplete/big-7"],
        }

        page.keyboard.press("3")
        expect(page.locator(".runs .name")).to_have_count(100)
        page.get_by_text("and 1,900 more").scroll_into_view_if_needed()
        expect(page.locator(".runs .name")).to_have_count(200)
        page.get_by_label("Filter").fill("run-1996")
        expect(page.locator(".runs .name")).to_have_text(["run-1996"])
