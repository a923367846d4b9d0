"""`slipway dashboard` in real Chromium, in front of real Kubernetes, Kueue and JobSet."""

import re

import pytest

from harness.browser import expect, opened, running_browser, running_dashboard
from harness.cli import eventually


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
    expect(region(page, "It would run")).to_contain_text("<b>hello</b>")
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
