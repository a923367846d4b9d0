"""The page says what the commands say, and tells none, hidden, not allowed and unknown apart."""

import json
import re
import signal
import socket
from contextlib import ExitStack

import pytest

from harness.browser import dashboard_process, expect, opened, running_dashboard
from harness.fleet import DEFAULT_QUEUE, Fleet, ago

LONG_USER = "a-researcher-with-a-long-name@a-project-1234.iam.gserviceaccount.com"


@pytest.fixture
def fleet():
    """Of three slices, `train` has two."""
    with Fleet() as fleet:
        for number in range(3):
            fleet.slice(f"np-{number}", 4)
        fleet.queue(DEFAULT_QUEUE, quota=32, used=32)
        fleet.queue("research", quota=16, used=0, members=["user:ana"])
        fleet.run("train", 4, ["np-0", "np-1"], age=7140)
        yield fleet


@pytest.fixture
def target(slipway, fleet):
    return fleet.context(slipway.folder)


@pytest.fixture
def show(browser, slipway, target):
    with ExitStack() as stack:

        def show(*flags):
            dashboard = running_dashboard(slipway, "--context=scripted", *flags, **target)
            return stack.enter_context(opened(browser, stack.enter_context(dashboard)))

        yield show


def absences(root, kind):
    return root.locator(f"[data-absence={kind}]")


def go(page, view):
    page.get_by_role("button", name=view, exact=True).click()


def tile(page, name):
    return page.get_by_role("group", name=name)


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def as_member(fleet):
    fleet.private = "research"
    fleet.public |= {"nodes", "resourceflavors"}


def test_with_a_namespace_named_the_work_of_others_still_takes_its_hosts(show):
    page = show("--namespace=research")
    expect(page.locator(".slice footer")).to_have_text(["default/train", "default/train", "idle"])
    expect(tile(page, "Chips in use").locator("b")).to_have_text("32 / 48")
    go(page, "queues")
    default = page.get_by_role("article", name=DEFAULT_QUEUE)
    expect(absences(default, "filtered")).to_contain_text("started with --namespace research")
    expect(absences(page.get_by_role("main"), "none")).to_have_text(["Nobody is here."])
    expect(absences(default, "none")).to_have_count(0)
    go(page, "runs")
    expect(page.locator(".absence")).to_have_attribute("data-absence", "filtered")


@pytest.mark.parametrize("flags", [(), ("--namespace=research",)])
def test_hosts_whose_pods_cannot_be_seen_are_not_idle(show, fleet, flags):
    as_member(fleet)
    fleet.run("ours", 4, ["np-2"], queue="research")
    page = show(*flags)
    expect(page.locator(".slice footer")).to_have_text(["use unknown", "use unknown", "ours"])
    expect(tile(page, "Chips in use")).to_contain_text("? / 4816 that you can see")
    expect(absences(page, "forbidden")).to_contain_text("may not list the pods of all namespaces")
    page.get_by_label("Filter").fill("idle")
    expect(absences(page, "filtered")).to_contain_text("The filter hides 3")


def test_a_queue_that_may_not_be_read_says_so_until_the_user_is_added_to_it(show, fleet):
    as_member(fleet)
    fleet.queue("vision", quota=16, used=16)
    theirs = fleet.run("theirs", 4, ["np-2"], queue="vision")
    page = show()
    go(page, "queues")
    vision, research = (page.get_by_role("article", name=it) for it in ("vision", "research"))
    expect(research.locator(".absence")).to_have_text("Nobody is here.")
    expect(vision.locator(".absence")).to_contain_text("Not allowed the runs of namespace vision")
    page.evaluate("id => location.hash += `&run=${id}`", theirs)
    expect(absences(page.get_by_role("complementary"), "forbidden")).to_be_visible()
    expect(page.get_by_role("complementary")).not_to_contain_text("This run has left")

    fleet.queue("vision", quota=16, used=16, members=["user:ana"])
    fleet.shared.add("vision")
    expect(region(vision, "Holding quota").locator("b")).to_have_text(["theirs"])
    expect(vision.locator(".absence")).to_have_count(0)
    expect(page.locator("#detail h2")).to_have_text("theirsRunning")

    fleet.shared.clear()
    expect(absences(vision, "forbidden")).to_be_visible()
    expect(vision.locator("li")).to_have_count(0)


def test_what_cannot_be_listed_is_unknown_and_not_none(show, fleet):
    fleet.refused = {"workloads": 400, "nodes": 400}
    page = show()
    expect(page.locator(".tile b")).to_have_text(["?"] * 5)
    for view in ("map", "runs", "readiness", "queues"):
        go(page, view)
        expect(absences(page, "unknown").first).to_be_visible()
        expect(absences(page, "none")).to_have_count(0)
    fleet.refused = {}
    expect(region(page, "Holding quota").locator("b")).to_have_text(["train"])
    expect(absences(page, "unknown")).to_have_count(0)


def test_a_filter_stays_in_its_view_and_owns_up_to_what_it_hides(show, fleet, serve):
    def prometheus(request):
        query, result = request.query["query"], []
        if query.startswith("count by (cluster_name"):
            result = [{"metric": {"cluster_name": "scripted"}, "value": [0, "1"]}]
        elif "node_interruption_count" in query:
            kind = {"interruption_type": "PreemptionEvent", "interruption_reason": "AutoRepair"}
            result = [{"metric": {"group": "np-1", **kind}, "value": [0, "4"]}]
        return {"status": "success", "data": {"result": result}}

    fleet.slice("np-3", 4)
    fleet.validation(4, slow=["np-0-1"])
    fleet.node("np-3", 0, 4, ready=False)
    page = show("--prometheus", serve(prometheus).url)
    go(page, "readiness")
    page.get_by_text("1 bad host").click()
    expect(page.locator(".slice h4")).to_have_text(["np-0"])
    go(page, "use")
    expect(page.get_by_label("Filter")).to_have_value("")
    interruptions = page.get_by_role("figure", name="Interruptions")
    expect(interruptions).to_contain_text("4 hosts")
    page.get_by_label("Filter").fill("np-0")
    expect(interruptions.locator(".absence")).to_contain_text("The filter hides 1")
    interruptions.get_by_text("Clear it").click()
    expect(interruptions).to_contain_text("4 hosts")

    go(page, "map")
    for word, pool in [("idle", "np-2"), ("down", "np-3"), ("broken", "np-3")]:
        page.get_by_label("Filter").fill(word)
        expect(page.locator(".slice h4")).to_have_text([pool])
    go(page, "queues")
    page.get_by_label("Filter").fill("nobody")
    default = page.get_by_role("article", name=DEFAULT_QUEUE)
    expect(default.locator(".absence")).to_have_attribute("data-absence", "filtered")


def test_a_paused_dashboard_is_out_of_date_and_a_restarted_one_explains(browser, slipway, target):
    with socket.create_server(("127.0.0.1", 0)) as free:
        flags = ("--context=scripted", "--port", free.getsockname()[1])
    with ExitStack() as first:
        process, url = first.enter_context(dashboard_process(slipway, *flags, **target))
        with opened(browser, url) as page:
            status = page.get_by_role("status")
            expect(status).to_have_text("Live")
            process.send_signal(signal.SIGSTOP)
            expect(status).to_have_text("Out of date")
            expect(page.get_by_role("alert")).to_contain_text("may be paused")
            process.send_signal(signal.SIGCONT)
            expect(status).to_have_text("Live")
            expect(page.get_by_role("alert")).to_have_text("")

            first.close()
            expect(status).to_have_text("Disconnected")
            with running_dashboard(slipway, *flags, **target):
                assert page.reload().status == 403
                expect(page.get_by_role("heading")).to_contain_text("does not open the dashboard")
                expect(page.locator("code")).to_have_text("slipway dashboard")


def test_places_are_those_of_why(show, fleet, slipway, target):
    fleet.run("huge", 16, age=900)
    too_large = "insufficient quota for google.com/tpu in flavor v5p, request > maximum capacity"
    waits = [{"type": "QuotaReserved", "status": "False", "message": too_large}]
    fleet.patch("Workload", "jobset-huge", status={"conditions": waits})
    fleet.run("early", 4, age=600)
    fleet.run("small", 2, age=450)
    fleet.run("urgent", 4, age=300, priority=750)
    told = {
        name: slipway.json("workload", "why", name, "--context=scripted", **target)
        for name in ("huge", "early", "small", "urgent")
    }
    never = told.pop("huge")
    assert (never["reason"], never["line"]) == ("ExceedsQuota", None)
    line = sorted((it["line"]["position"], name) for name, it in told.items())
    assert line == [(1, "urgent"), (2, "early"), (3, "small")]

    page = show()
    go(page, "queues")
    seats = region(page, "Queued for v5p-16, v5p-32").locator("li")
    expect(seats).to_have_text([re.compile(f"^{position}{name}") for position, name in line])
    apart = region(page, "Queued, but not in line")
    expect(apart.locator("li")).to_have_text([re.compile(f"^huge.*{never['summary']}$")])
    go(page, "runs")
    expect(page.locator(".runs .name")).to_have_text(["train", "urgent", "early", "small", "huge"])


def test_an_outage_has_one_banner_and_leaves_no_error_behind(show, fleet):
    validation = fleet.validation(4)
    page = show()
    expect(page.get_by_role("status")).to_have_text("Live")
    fleet.is_down = True
    page.evaluate("id => location.hash = `validation=${id}`", validation)
    panel = page.get_by_role("complementary")
    expect(absences(panel, "unknown")).to_be_visible()
    expect(page.get_by_role("status")).to_have_text("Out of date")
    said = page.locator("[data-failure]").filter(visible=True)
    expect(said).to_have_text([re.compile("no answer from .+; check the network")])
    fleet.is_down = False
    expect(region(panel, "Checks")).to_be_visible()
    expect(page.locator("[data-failure]")).to_have_count(0)


def test_strikes_and_hosts_that_were_set_aside_are_those_of_node_list(show, fleet, slipway, target):
    page = show()
    page.locator(".host[title^=np-2-1]").click()
    expect(region(page, "Strikes").locator(".absence")).to_contain_text("Unknown")

    node = fleet.held["nodes"][None, "np-2-1"]
    cordon = json.dumps({"reason": "ticket 4711", "user": "ben", "time": ago(60)})
    marks = {"uid": "u1", "annotations": {"slipway/cordon": cordon}}
    fleet.put("Node", node["metadata"] | marks, spec={"unschedulable": True}, status=node["status"])
    strikes = [{"run": it, "attempt": 1, "time": ago(99), "reason": "ChipFailed"} for it in "ab"]
    where = {"name": "slipway-strikes", "namespace": "slipway-system"}
    fleet.put("ConfigMap", where, data={"node-u1": json.dumps({"format": 1, "strikes": strikes})})
    told = {it["name"]: it for it in slipway.json("node", "list", "--context=scripted", **target)}
    assert (told["np-2-1"]["strikes"], told["np-2-1"]["repeat_offender"]) == (2, True)

    expect(region(page, "Strikes")).to_contain_text("2 strikes in 2 runs. The last was for Chip")
    expect(region(page, "Set aside")).to_contain_text("ticket 4711By ben")
    expect(page.get_by_role("complementary")).to_contain_text("blamed for 2 failures of 2 runs")
    card = page.locator(".slice").last
    expect(card.locator(".host.aside.struck")).to_have_attribute("title", re.compile("^np-2-1"))
    stranded = [name for name, it in told.items() if it["state"] == "Stranded"]
    expect(card.locator(".stranded")).to_have_count(len(stranded))
    expect(card).to_contain_text("broken16 chips stranded")
    card.locator("h4").click()
    expect(region(page, "Hosts").locator("td:last-child")).to_have_text(["2", "0", "0", "0"])
    region(page, "Hosts").get_by_text("np-2-0", exact=True).click()
    expect(absences(region(page, "Strikes"), "none")).to_be_visible()


def test_a_stalled_run_is_marked_in_every_view_as_list_has_it(show, fleet, slipway, target):
    leader = "train-slice-job-0-0-x"
    fleet.supervise("train", max_restarts=1)
    stall = {"since": ago(30), "summary": "no step for 30 s"}
    fleet.reports[leader] = {"format": 1, "pods": leader, "restarts": 0, "stall": stall}
    (run,) = slipway.json("workload", "list", "--context=scripted", **target)
    page = show()
    expect(page.locator(".slice .badge")).to_have_text([run["reason"]] * 2)
    expect(tile(page, "Admitted")).to_contain_text("1 stalled")
    go(page, "queues")
    expect(region(page, "Holding quota").locator(".badge")).to_have_text("Stalled")
    go(page, "runs")
    expect(page.locator(".runs td").last).to_have_text(f"Stalled: {run['message']}")


def test_names_submitters_and_ages_are_whole_in_a_narrow_window(show, fleet):
    def check_whole(text):
        found = page.get_by_role("main").get_by_text(text).first
        expect(found).to_be_visible()
        assert found.evaluate(
            """it => {
              const range = new Range();
              range.selectNodeContents(it);
              const words = range.getBoundingClientRect();
              const box = it.closest("td, li").getBoundingClientRect();
              return words.right <= box.right && box.width > 100 && box.right <= innerWidth;
            }"""
        )

    name = "a-long-name-that-tells-what-the-run-is"
    fleet.run(name, 4, user=LONG_USER)
    page = show()
    for width in (1400, 900):
        page.set_viewport_size({"width": width, "height": 800})
        for view in ("queues", "runs"):
            go(page, view)
            check_whole(name)
            check_whole(LONG_USER)
    page.get_by_text(name).click()
    expect(page.get_by_role("complementary")).to_be_visible()
    check_whole(name)
    durations = "async all => all.map((await import('./dom.js')).duration)"
    assert page.evaluate(durations, [3599, 7140, 7200, 169200]) == ["59m", "1h59m", "2h", "1d23h"]


def test_the_keyboard_keeps_its_place(show, fleet):
    def press(keys, then):
        for key in keys.split():
            page.keyboard.press(key)
        expect(page.locator("tr:focus .name")).to_have_text(then)

    for number in range(4):
        fleet.run(f"run-{number}", 4, age=600 - number)
    page = show()
    expect(page.locator(".slice")).to_have_count(3)
    press("3 j j", "run-0")
    page.reload()
    press("", "run-0")
    press("j Enter", "run-1")
    page.reload()
    press("", "run-1")
    page.get_by_role("button", name="Close").focus()
    press("Escape", "run-1")
    press("/ Escape j", "run-2")
    # Here the panel takes the view's place.
    page.set_viewport_size({"width": 800, "height": 800})
    press("Enter j Escape", "run-3")

    for key in ("5", "j", "j", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(":focus")).to_have_text("1h")
    expect(page.locator(":focus")).to_have_attribute("aria-pressed", "true")
