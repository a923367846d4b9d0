"""What the dashboard's page shows, and what the commands' JSON says that it should."""

import collections

from harness.cli import eventually

# In one go, so that all of it is of one moment.
MAP = """() => {
  const text = (root, selector) => [...root.querySelectorAll(selector)].map((it) => it.textContent);
  const byName = (selector, nameOf, valueOf) => Object.fromEntries(
    [...document.querySelectorAll(selector)].map((it) => [nameOf(it), valueOf(it)]));
  return {
    tiles: byName(".tile", (it) => it.ariaLabel, (it) => text(it, "b, .bad")),
    pools: byName(".slice", (it) => it.querySelector("h4").textContent, (it) => ({
      hosts: it.querySelectorAll(".host").length,
      down: it.querySelectorAll(".down").length,
      idle: it.querySelector("footer").textContent === "idle",
      workloads: [...it.querySelectorAll("footer [title]")].map((tag) => tag.title).sort(),
      losses: text(it, "small"),
    })),
    findings: text(document, "main .complaint").sort(),
  };
}"""
RUNS = """() => Object.fromEntries([...document.querySelectorAll(".runs tbody tr")].map(
  (row) => [row.querySelector(".name").textContent, row.querySelector(".badge").dataset.state]))"""
USE = """() => Object.fromEntries(["Interruptions", "Repairs"].map((name) => [
  name, document.querySelector(`figure[aria-label=${name}] b`)?.textContent]))"""


def counted(amount, noun, word):
    return [f"{amount} {noun}{'' if amount == 1 else 's'} {word}"] if amount else []


def map_by_commands(slipway):
    described, runs = slipway.json("cluster", "describe"), slipway.json("workload", "list")
    nodes, chips, pools = slipway.json("node", "list"), described["chips"], described["pools"]
    statuses = collections.Counter(run["status"] for run in runs)
    hosts = sum(it["ready_nodes"] + it["missing_hosts"] for it in pools)
    healthy = len(nodes) - len({it["node"] for pool in pools for it in pool["troubles"]})
    lost = [f"{chips[it]} {it}" for it in ("stranded", "unallocatable") if chips[it]]

    def card(pool):
        missing = pool["missing_hosts"]
        states = {it["state"] for it in nodes if it["pool"] == pool["name"]}
        return {
            "hosts": pool["ready_nodes"] + missing,
            "down": missing,
            "idle": states == {"Idle"} and not missing and pool["status"] != "PROVISIONING",
            "workloads": pool["workloads"],
            "losses": counted(missing, "host", "missing")
            + counted(pool["stranded_chips"], "chip", "stranded")
            + counted(0 if missing else pool["unallocatable_chips"], "chip", "unallocatable"),
        }

    return {
        "tiles": {
            "Chips in use": [f"{chips['held']} / {chips['total']}", *lost],
            "Healthy hosts": [f"{healthy} / {hosts}"]
            + [f"{hosts - healthy} in trouble"] * (healthy < hosts),
            "Admitted": [str(sum(statuses[it] for it in ("Running", "Starting", "Provisioning")))],
            "Queued": [str(statuses["Queued"])],
            "Awaiting approval": [str(statuses["AwaitingApproval"])],
        },
        "pools": {pool["name"]: card(pool) for pool in pools},
        "findings": sorted(
            f"{it['message']}; {it['next']}".replace("`", "")
            for it in described["findings"]
            if it["subject"] not in {node["name"] for node in nodes}
        ),
    }


def runs_by_command(slipway):
    return {
        run["name"]: "Stalled" if run["reason"] == "Stalled" else run["status"]
        for run in slipway.json("workload", "list")
    }


def use_by_command(slipway):
    health = slipway.json("cluster", "health", "--since=24h")
    interruptions, repairs = health["interruptions"], health["repairs"]
    unknown = "\N{EN DASH}"
    hosts = unknown if interruptions is None else sum(it["nodes"] for it in interruptions)
    return {
        "Interruptions": str(hosts),
        "Repairs": unknown if repairs is None else str(len(repairs)),
    }


def await_agreement(shown, told):
    """The cluster may still be changing, so the two are read again until they are the same."""
    last = {}

    def agree():
        last.update(told=told(), shown=shown())
        return last["shown"] == last["told"]

    try:
        eventually(agree)
    except AssertionError:
        assert last["shown"] == last["told"]
        raise


def check_map(page, slipway):
    page.get_by_role("button", name="map").click()
    await_agreement(lambda: page.evaluate(MAP), lambda: map_by_commands(slipway))


def check_runs(page, slipway):
    page.get_by_role("button", name="runs").click()
    await_agreement(lambda: page.evaluate(RUNS), lambda: runs_by_command(slipway))


def check_use(page, slipway):
    def shown():
        # The view asks when it opens, and then only once a minute.
        page.get_by_role("button", name="map").click()
        page.get_by_role("button", name="use").click()
        page.get_by_role("figure", name="Repairs").wait_for()
        return page.evaluate(USE)

    await_agreement(shown, lambda: use_by_command(slipway))
