"""`slipway dashboard` in real Chromium, in front of real Kubernetes, Kueue and JobSet."""

import re

import pytest

from harness.browser import expect, opened, running_browser, running_dashboard
from harness.cli import eventually
from harness.page import check_map, check_runs, check_use
from harness.sandbox import TWO_SLICES


@pytest.fixture
def page(demo):
    with running_browser() as browser, running_dashboard(demo) as url, opened(browser, url) as it:
        yield it


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def test_a_run_is_approved_watched_and_stopped_from_the_page(demo, page, request):
    (demo.folder / "ask.yaml").write_text("isApproved: false")
    demo("preset", "create", "ask-first", "-f", demo.folder / "ask.yaml")
    request.addfinalizer(lambda: demo("preset", "delete", "ask-first", "--force"))
    slices = page.locator(".slices").first.locator(".slice")
    expect(slices.locator("footer")).to_have_text(["idle", "idle"])

    command = "trap exit TERM; echo '<b>hello</b>' from $TPU_WORKER_ID; sleep 600 & wait"
    demo.submit("seen", command, "--preset=ask-first", "--num-slices=2", "-tgps", "1")
    page.get_by_text("Awaiting approval").click()
    page.locator(".runs").get_by_text("seen").click()
    expect(region(page, "It would run").locator("pre").first).to_have_text(command)
    page.get_by_role("button", name="Approve").click()
    page.get_by_role("dialog").get_by_role("button", name="Cancel").click()
    assert demo.workload("seen")["status"] == "AwaitingApproval"
    page.get_by_role("button", name="Approve").click()
    page.get_by_role("dialog").get_by_role("button", name="Approve").click()

    expect(page.locator(".log")).to_contain_text("<b>hello</b> from 0")
    expect(page.locator("#detail h2 .badge")).to_have_text("Running")
    run = demo.json("ops", "get", "seen")
    assert run["approved_by"] == run["submitter"]
    assert len(run["pools"]) == 2
    expect(region(page, "Placement")).to_contain_text(", ".join(run["pools"]))
    expect(region(page, "Timeline")).to_contain_text("Admitted")
    page.get_by_label("Filter").fill("")
    page.get_by_role("button", name="map").click()
    expect(slices.locator("footer")).to_have_text(["seen", "seen"])

    page.get_by_role("button", name="use").click()
    expect(page.get_by_role("main")).to_contain_text(
        "From Cloud Monitoring; the chips are simulated"
    )

    page.get_by_role("button", name="map").click()
    page.get_by_role("button", name="Stop").click()
    page.get_by_role("dialog").get_by_role("button", name="Stop").click()
    expect(page.locator("#toasts")).to_contain_text("Stopped seen.")
    expect(slices.locator("footer")).to_have_text(["idle", "idle"])
    expect(page.get_by_role("alert")).to_be_empty()
    assert demo.json("ops", "get", "seen")["reason"] == "Stopped"
    eventually(lambda: demo.json("ops", "get", "seen")["attempts"][-1]["end"])
    page.get_by_role("button", name="history").click()
    expect(page.locator(".past tr", has_text="seen").locator(".badge")).to_have_text("Stopped")
    expect(region(page, "Attempts").locator("summary .badge")).to_have_text("Deleted")
    expect(page.locator(".log")).to_contain_text("<b>hello</b> from 0")
    demo("ops", "delete", "seen", "--force")
    assert demo.json("ops", "ls", "-q", "name:seen") == []
    assert demo.json("workload", "describe", "seen")["status"] == "Stopped"


def test_a_real_validation_marks_its_bad_host(demo, page, request):
    def forget():
        for which in ("slipway-readiness", "--selector=slipway/validation"):
            demo.kubectl("delete", "configmap", "--ignore-not-found", which)

    forget()
    request.addfinalizer(forget)
    request.addfinalizer(lambda: demo("sandbox", "inject", "dns", "--clear"))
    page.get_by_role("button", name="readiness").click()
    card = page.get_by_role("article", name="v5p-16")
    expect(card.locator("h2 .badge")).to_have_text("unvalidated")

    node = demo.get("nodes", "-l", "cloud.google.com/gke-tpu-accelerator")["items"][1]
    name = node["metadata"]["name"]
    demo("sandbox", "inject", "dns", "--node", name)
    (record,) = demo.json("cluster", "validate", expect=1)["classes"]
    expect(card.locator("h2 .badge")).to_have_text("fail")
    card.locator("tbody tr").click()
    expect(region(page, "Bad hosts").locator("p")).to_have_text(name)
    expect(region(page, "Checks").locator("h4").first).to_have_text("dnsfail")
    expect(region(page, "Checks").locator("h4")).to_have_count(len(record["checks"]))
    expect(region(page, "Record")).to_contain_text(record["fingerprint"]["gke"][0])
    page.get_by_role("button", name="map").click()
    convicted = page.locator(".slice .convicted")
    expect(convicted).to_have_attribute("title", re.compile(f"^{name}.*the dns check", re.S))


def first_slice(demo):
    hosts = [it for it in demo.json("node", "list") if it["chips"]]
    return hosts[0]["pool"], hosts[0]["name"]


def await_whole_slices(demo):
    def are_whole():
        described = demo.json("cluster", "describe")
        return described["chips"]["idle"] == 16 and not described["findings"]

    eventually(are_whole)


def test_a_slice_with_a_dead_host_and_one_that_cannot_come_back_are_broken(demo, page):
    pool, host = first_slice(demo)
    card = page.locator(".slice").filter(has=page.get_by_role("heading", name=pool))
    expect(card.locator("footer")).to_have_text("idle")

    demo("sandbox", "inject", "node-down", "--node", host)
    try:
        expect(card).to_contain_text("broken1 host missing4 chips stranded")
        expect(page.get_by_role("group", name="Chips in use")).to_contain_text("4 stranded")
        check_map(page, demo)
    finally:
        demo("sandbox", "inject", "node-down", "--clear")
    await_whole_slices(demo)
    expect(card.locator("footer")).to_have_text("idle")

    demo("sandbox", "inject", "stockout")
    try:
        demo("sandbox", "inject", "preempt", "--node", first_slice(demo)[1])
        expect(page.get_by_role("main")).to_contain_text("GCE_STOCKOUT")
        expect(card).to_contain_text("broken2 hosts missing")
        expect(page.get_by_role("group", name="Healthy hosts")).to_contain_text("2 in trouble")
        expect(page.get_by_role("main").locator("h3").first).to_contain_text("2 slices, 4 hosts")
        check_map(page, demo)
    finally:
        demo("sandbox", "inject", "stockout", "--clear")
        demo("cluster", "create", *TWO_SLICES, "--spot", "--force")


FAULTS = (
    "stockout quota flaky-api preempt maintenance node-down slow-node missing-device dns iam "
    "low-disk low-memory"
)


@pytest.mark.exhaustive
@pytest.mark.parametrize("fault", FAULTS.split())
def test_the_counts_are_those_of_the_commands_under_each_fault(demo, page, fault):
    offered = re.search(r"FAULT \{(.*?)\}", demo("sandbox", "inject", "--help").stdout)[1]
    assert offered.split(",") == FAULTS.split()
    await_whole_slices(demo)
    forever = "trap exit TERM; sleep 600 & wait"
    demo.submit("busy", forever, "--max-restarts=9", "-tgps", "1")
    demo.await_workload("busy", status="Running")
    demo.submit("waits", forever, "--num-slices=2", "-tgps", "1")

    demo("sandbox", "inject", fault, *["--notice=2"] * (fault == "maintenance"))
    try:
        for check in (check_map, check_runs, check_use):
            check(page, demo)
    finally:
        if fault not in ("preempt", "maintenance"):
            demo("sandbox", "inject", fault, "--clear")
    demo.await_workload("busy", status="Running")
    check_map(page, demo)
