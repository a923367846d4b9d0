"""The dashboard's panel of one run, its past runs and their cost, in real Chromium."""

import json
import re
import time
from contextlib import ExitStack

import pytest

from harness.browser import expect, opened, running_dashboard
from harness.fleet import DEFAULT_QUEUE, ago
from harness.keeper import Keeper

HOUR, DAY = 3600, 86400
TRAIN = "00000001-0000-0000-0000-000000000001"
STACKS = "1 of 4 workers (0/2):\n  load_batch (data.py:7)"


@pytest.fixture
def fleet():
    with Keeper() as fleet:
        fleet.slice("np-0", 4)
        fleet.queue(DEFAULT_QUEUE, quota=16, used=16)
        fleet.run("train", 4, ["np-0"], age=9 * HOUR, uid=TRAIN)
        fleet.logs = {pod(index): [f"step 1 on {index}"] for index in range(4)}
        yield fleet


@pytest.fixture
def visit(slipway, fleet, browser):
    """Opens the page at the place that the keywords give."""
    with ExitStack() as stack:

        def open_at(**place):
            context = fleet.context(slipway.folder)
            url = stack.enter_context(running_dashboard(slipway, "--context=scripted", **context))
            page = stack.enter_context(opened(browser, url))
            page.goto(url + "#" + "&".join(f"{key}={value}" for key, value in place.items()))
            return page

        yield open_at


@pytest.fixture
def command(slipway, fleet):
    return lambda *words: slipway.json(
        *words, "--context=scripted", **fleet.context(slipway.folder)
    )


def pod(index):
    return f"train-slice-job-0-{index}-x"


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def absences(where, kind):
    return where.locator(f"[data-absence={kind}]")


def attempt(number, start, end=None, ending=None, **more):
    """Times are ages."""
    times = {"start": ago(start), "running": ago(start - 600), "end": end and ago(end)}
    same = {"exact": True, "chips": 16, "device": "v5p-32", "capacity": "spot", "pools": ["np-0"]}
    seconds = {"chip_seconds": 16 * (start - end) if end else 0}
    return {"key": f"k{number}", "number": number, "ending": ending} | times | same | seconds | more


def ledger(fleet, uid, name, status, attempts, is_open=False):
    run = {"name": name, "kind": "job", "created": ago(9 * HOUR), "submitter": "ana"}
    run |= {"device": "v5p-32", "slices": 1, "hosts": 4, "chips": 16, "queue": DEFAULT_QUEUE}
    held = sum(it["chip_seconds"] for it in attempts)
    spec = {
        "format": 1,
        "run": run,
        "outcome": {"status": status, "reason": status, "message": "it is over", "since": ago(60)},
        "totals": {"use": [{"device": "v5p-32", "capacity": "spot", "chip_seconds": held}]},
        "attempts": attempts,
    }
    labels = {"slipway/name": name, "slipway/open": str(is_open).lower()}
    fleet.put("Ledger", {"name": uid, "namespace": "default", "labels": labels}, spec=spec)


def troubled_attempts():
    crash = {"class": "numerics", "reason": "CommandFailed", "message": "worker 1 met a NaN"}
    crash |= {"worker": "0/1", "exit_code": 1, "lines": ["\\x1b[31mloss is nan\\x1b[0m"]}
    hang = {"class": "hang", "reason": "Stalled", "message": "no step for 1h", "stacks": STACKS}
    hang["lines"] = STACKS.splitlines()
    silence = {"last_progress": ago(4 * HOUR), "last_step": 900}
    return [
        attempt(0, 8 * HOUR, 6 * HOUR, "Failed", cause=crash, queued_seconds=HOUR, counted=True),
        attempt(1, 6 * HOUR, 3 * HOUR, "Failed", cause=hang, in_place=1, **silence),
    ]


def set_price(fleet):
    rates = {"format": 1, "currency": "USD", "prices": [{"device": "v5p", "chip-hour": 2.5}]}
    place = {"name": "slipway-rates", "namespace": "default"}
    fleet.put("ConfigMap", place, data={"rates": json.dumps(rates)})


def test_a_review_shows_all_that_would_run_and_nothing_is_approved_unseen(visit, fleet):
    fleet.queue("research", quota=16, used=0, approvers=["user:ben"])
    uid = fleet.run("new", 4, queue="research", parked=True)
    job_set = json.loads(json.dumps(fleet.item("JobSet", "new", "research")))
    spec = job_set["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["spec"]
    spec["initContainers"] = [{"name": "early", "image": "sh:1", "command": ["in-init"]}]
    spec["containers"][0] |= {
        "command": ["bash", "-c", "echo wrapper\n" * 80, "slipway", 'eval "$$TASK"'],
        "env": [{"name": "TASK", "value": "in-env"}, {"name": "API_TOKEN", "value": "hunter2222"}],
        "lifecycle": {"postStart": {"exec": {"command": ["sh", "-c", "in-hook"]}}},
        "livenessProbe": {"exec": {"command": ["in-probe"]}},
    }
    fleet.record("MODIFIED", job_set)
    page, held, is_late = visit(view="runs"), [], True
    details = re.compile(r"api/(run|review)\?")
    page.route(details, lambda route: held.append(route) if is_late else route.continue_())
    page.locator(".runs").get_by_text("new", exact=True).click()
    page.keyboard.press("a")
    dialog = page.get_by_role("dialog")
    approve = dialog.get_by_role("button", name="Approve")
    expect(dialog).to_contain_text("Reading what it would run")
    expect(approve).to_be_disabled()
    is_late = False
    for route in held:
        route.continue_()

    def check(review):
        parts = review.locator("pre")
        expect(parts).to_have_text(
            [
                'eval "$TASK"',
                "sh -c in-hook",
                "in-probe",
                "TASK=in-env API_TOKEN=<masked>",
                re.compile("^bash -c\necho wrapper"),
                "in-init",
            ]
        )
        expect(parts.first).to_be_in_viewport()
        expect(review).to_contain_text("values are masked")

    check(dialog)
    page.keyboard.press("Escape")
    check(region(page, "It would run"))
    page.keyboard.press("a")
    approve.click()
    expect(page.locator("#toasts")).to_contain_text("Approved new.")
    assert fleet.item("JobSet", "new", "research")["metadata"]["uid"] == uid
    assert (
        "slipway/approved-by" in fleet.item("JobSet", "new", "research")["metadata"]["annotations"]
    )


def test_all_workers_means_all_and_a_paused_log_says_so(visit, fleet):
    page = visit(run=TRAIN)
    log, logs = page.locator(".log"), region(page, "Logs")
    page.get_by_label("Worker", exact=True).fill("1")
    page.keyboard.press("Tab")
    expect(log).to_have_text("step 1 on 1")
    page.get_by_label("All workers").check()
    expect(log).to_have_text(" ".join(f"[0/{it}] step 1 on {it}" for it in range(4)))

    link = "\x1b]8;;http://a.example\x1b\\\x1b[1;32mlink\x1b(B\x1b[m\x1b]8;;\x07"
    fleet.logs[pod(2)] = [link, "1%\r99%\r\x1b[K", *(f"line {it}" for it in range(100))]
    page.get_by_label("Worker", exact=True).fill("2")
    page.keyboard.press("Tab")
    expect(page.get_by_label("All workers")).not_to_be_checked()
    expect(log).to_have_text(re.compile("^link\n99%\nline 0\n"))
    expect(logs.get_by_text("Paused")).to_be_hidden()
    log.evaluate("it => it.scrollTo(0, 0)")
    expect(logs.get_by_text("Paused while you read")).to_be_visible()
    fleet.logs[pod(2)] += ["newer", "newest"]
    expect(logs.get_by_text("Paused, with 2 new lines")).to_be_visible()
    expect(log).not_to_contain_text("newest")
    logs.get_by_role("button", name="Follow").click()
    expect(log).to_contain_text("newest")
    expect(logs.get_by_text("Paused")).to_be_hidden()


def test_a_log_outlasts_a_failure_and_stop_does_not_claim_it(visit, fleet):
    page = visit(run=TRAIN)
    log, logs = page.locator(".log"), region(page, "Logs")
    expect(log).to_have_text("step 1 on 0")
    page.keyboard.press("x")
    # As JobSet does, only the pod that failed is left.
    fleet.logs[pod(2)] += ["\x1b[31mit broke\x1b[0m"]
    with fleet.changed:
        fleet.fail("train", pod(2))
        for index in (0, 1, 3):
            fleet.remove("Pod", pod(index), "default")
    expect(page.locator("#detail h2 .badge")).to_have_text("Failed")
    page.get_by_role("dialog").get_by_role("button", name="Stop").click()
    expect(page.locator("#toasts")).to_contain_text("train had already ended")
    expect(page.locator("#toasts .badge")).to_have_text("Failed")
    assert [it for it in fleet.requests if it.method == "DELETE"] == []

    expect(absences(logs, "unknown")).to_contain_text("lines that were read before it went")
    expect(log).to_have_text("step 1 on 0")
    expect(region(page, "Why").locator("pre")).to_have_text("step 1 on 2\nit broke")
    logs.get_by_role("button", name="Show worker 0/2, which failed first").click()
    expect(log).to_have_text("step 1 on 2\nit broke")
    page.reload()
    expect(log).to_have_text("step 1 on 2\nit broke")
    expect(page.get_by_label("Worker", exact=True)).to_have_value("2")


def test_attempts_have_their_causes_stalls_and_stacks_after_the_run_has_gone(visit, fleet, command):
    set_price(fleet)
    fleet.controller(is_up=True)
    fleet.supervise("train", max_restarts=3)
    ledger(fleet, TRAIN, "train", "Running", [*troubled_attempts(), attempt(2, 3 * HOUR)], True)
    page = visit(run=TRAIN)
    attempts = region(page, "Attempts")
    expect(attempts.locator("summary .badge")).to_have_text(["Running", "Stalled", "Failed"])
    expect(attempts.locator(".lane i[data-attempt='1']").last).to_have_attribute(
        "title", re.compile(r"^Attempt 1 \(in place\): stalled, (59m|1h)$")
    )
    kinds = attempts.locator(".lane i").evaluate_all("all => all.map(it => it.dataset.phase)")
    assert " ".join(kinds) == "queued working startup working restarts stalls working restarts"
    attempts.locator("[data-phase=stalls]").first.click()
    expect(attempts.locator("details[open] pre")).to_have_text(STACKS)
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(attempts.locator("details[open] pre")).to_have_text([STACKS, "loss is nan"])

    def stacks(index):
        text = (
            f"Process 7 (python3)\n  Main thread\n    {'read' if index == 2 else 'step'} (a.py:1)"
        )
        return {"worker": {"job": 0, "index": index}, "pod": pod(index), "stacks": text}

    fleet.reports[pod(0)] = {"workers": [stacks(it) for it in range(4)]}
    page.get_by_role("button", name="Take the stacks").click()
    expect(region(page, "Stacks").locator("h4")).to_have_text(
        ["1 worker: 0/2 the odd one out", "3 workers: 0/0, 0/1, 0/3"]
    )

    ended = [*troubled_attempts(), attempt(2, 3 * HOUR, 60, "Succeeded")]
    ledger(fleet, TRAIN, "train", "Succeeded", ended)
    fleet.remove("JobSet", "train", "default")
    expect(page.get_by_role("complementary")).to_contain_text("has left the cluster")
    expect(attempts.locator("summary .badge")).to_have_text(["Succeeded", "Stalled", "Failed"])
    expect(attempts.locator("details[open]")).to_have_count(2)
    expect(page.locator(".log")).to_have_text("step 1 on 0")
    cost = command("workload", "describe", "train")["cost"]["cost"]
    expect(region(page, "Cost").locator("b")).to_have_text(f"{cost:,.2f} USD")


def test_past_runs_are_those_of_ops_ls_and_say_what_they_lack(visit, fleet, command):
    fleet.controller(is_up=True)
    page = visit(view="history")
    main, names = page.get_by_role("main"), page.locator(".past .name")
    expect(absences(main, "none")).to_have_text("No run has ended.")

    # Nobody saw the workload of the second, so it has no id.
    ledger(fleet, TRAIN.replace("1", "2"), "night", "Failed", troubled_attempts())
    submitted = {"format": 1, "uuid": "a" * 32, "name": "lost", "created": ago(DAY), "kind": "job"}
    record = {"name": "slipway-run-" + "a" * 32, "namespace": "default"}
    notes = {"slipway/submission": json.dumps(submitted)}
    fleet.put("ConfigMap", record | {"labels": {"slipway/record": "run"}, "annotations": notes})
    page.reload()
    told = [it for it in command("ops", "ls") if it["status"] != "Running"]
    expect(names).to_have_text(["night", "lost"])
    expect(main.locator("tbody .badge")).to_have_text([it["status"] for it in told])
    expect(main.locator("td:nth-child(4)")).to_have_text(["80.00", "unknown"])
    for key in ("j", "Enter"):
        page.keyboard.press(key)
    expect(region(page, "Attempts")).to_contain_text("worker 1 met a NaN")
    expect(absences(region(page, "Cost"), "unknown")).to_contain_text("no price for 80.00")
    page.keyboard.press("j")
    expect(page.locator("#detail h2")).to_have_text("lostUnknown")
    expect(absences(region(page, "Attempts"), "unknown")).to_contain_text("has no ledger")
    page.get_by_label("Filter").fill("nobody")
    expect(absences(main, "filtered")).to_contain_text("hides 2")

    fleet.refused["ledgers"] = 403
    fleet.controller(is_up=False)
    page.get_by_label("Filter").fill("")
    page.reload()
    expect(names).to_have_text(["lost"])
    expect(absences(main, "forbidden")).to_contain_text("may not read the ledgers")
    expect(absences(main, "unknown")).to_contain_text("was not seen running")
    expect(absences(region(page, "Attempts"), "forbidden")).to_be_visible()


def keep_books(fleet, lines, gaps=()):
    """A controller has counted 16 chips for 40 days."""
    now = int(time.time())
    labels = {"slipway/from": str(now - 40 * DAY), "slipway/until": str(now)}
    sheet = {"name": "sheet-000001", "labels": labels}
    fleet.put("Timesheet", sheet | {"namespace": "default"}, spec={"format": 1, "lines": lines})
    stock = {"device": "ct5p-hightpu-4t", "capacity": "spot", "chips": 16}
    whole = stock | {"from": now - 40 * DAY, "until": now, "held": 16 * 40 * DAY}
    counts = {"since": now - 40 * DAY, "counted": now, "stock": [stock], "gaps": list(gaps)}
    fleet.put("CapacitySheet", sheet, spec={"format": 1, "lines": [whole]} | counts)
    fleet.controller(is_up=True)


def line(midnight, hours, user, device="v5p-32", **losses):
    span = {"from": midnight + HOUR, "until": midnight + HOUR + hours * HOUR}
    amounts = {key: 16 * HOUR * it for key, it in {"held": hours, **losses}.items()}
    names = {"run": f"{user}-{midnight}", "name": f"of-{user}", "queue": "main", "user": user}
    return {"n": 1, "device": device, "capacity": "spot", "chips": 16} | names | span | amounts


def test_the_plots_are_the_rows_of_usage_and_unknown_is_not_zero(visit, fleet, command):
    set_price(fleet)
    keep_books(fleet, [])
    page = visit(view="cost")
    main = page.get_by_role("main")
    expect(absences(main, "none").first).to_have_text("No chips were used in this time.")

    first, second, outage, old = (int(time.time()) // DAY * DAY - it * DAY for it in (4, 3, 2, 20))
    lines = [line(first, 10, "ana", startup=1), line(second, 5, "ben", restarts=1, stalls=1)]
    lines += [line(old, 1, "ana"), line(first, 2, "cy", "v6e-16", unclassified=2)]
    keep_books(fleet, lines, [{"from": outage + HOUR, "until": outage + 2 * HOUR}])
    page.get_by_role("button", name="7d").click()
    report = command("usage", "--since=7d", "--by=day")
    rows = [it for it in report["rows"] if it["device"] == "v5p-32"]
    assert [(it["chip_hours"], it["cost"]) for it in rows] == [(160, 400), (80, 200)]
    priced, unpriced = region(page, "v5p-32"), region(page, "v6e-16")
    expect(priced.locator("figcaption b")).to_have_text(["240.00", "600.00 USD", "80%"])
    expect(unpriced.locator("figcaption b")).to_have_text(["32.00", "unknown", "unknown"])
    expect(main.locator(".whole")).to_contain_text(re.compile("unknown.*others cost 600.00 USD"))

    def columns(device, title, kind):
        found = device.get_by_role("figure", name=title).locator(f".bars > {kind}")
        return found.evaluate_all("all => all.map(it => it.title)")

    assert columns(priced, "Cost", ":has(.bar)") == [
        f"{it['day']}: {it['cost']:.2f} USD" for it in rows
    ]
    assert columns(priced, "Goodput", ":has(.bar)") == [
        f"{it['day']}: {it['goodput']:.0%}" for it in rows
    ]
    missed = time.strftime("%Y-%m-%d: unknown", time.gmtime(outage))
    assert columns(priced, "Cost", ".unseen") == [missed]
    assert columns(unpriced, "Cost", ".unseen") == [f"{rows[0]['day']}: unknown", missed]
    assert columns(unpriced, "Cost", ":has(.bar)") == []
    expect(absences(main, "unknown")).to_contain_text("did not record all")
    expect(region(page, "Idle chips")).to_contain_text("2,448.00")

    shares = region(page, "Who used them")
    shares.get_by_role("button", name="user").click()
    expect(shares.locator("td:first-child")).to_have_text(["ana", "ben", "cy"])
    expect(shares.locator("td:nth-child(5)")).to_have_text(["400.00 USD", "200.00 USD", "unknown"])
    page.get_by_label("Filter").fill("ben")
    expect(absences(shares, "filtered")).to_contain_text("hides 2 more")

    fleet.refused["timesheets"] = 403
    page.reload()
    expect(absences(main, "forbidden")).to_contain_text("may not read the timesheets")
    expect(absences(main, "none")).to_have_count(0)
