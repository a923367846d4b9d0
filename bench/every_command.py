"""Times every command and each of the dashboard's routes, at a usual size and at ten times that.

Each row runs twice at each size. Once, relays hold the replies in step, which counts its requests
and its round trips in sequence. Once, it is timed over a link with a round trip of 50 ms. It exits
with 1 if a command has neither a row nor a reason, or if a row fails or misses without a reason.
"""

import argparse
import contextlib
import copy
import json
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import admin_rows
import run_rows
from against_xpk import BareClient
from latency import ROUND_TRIP, SlowLink
from many_workloads import LAUNCHER

from harness.browser import running_dashboard
from harness.cli import BIN, ROOT, Slipway, eventually
from harness.sandbox import Sandbox, running
from harness.trips import Counter, Tally, with_google_at

SOURCES = (run_rows, admin_rows)
# What a row about one run may gain between the sizes. Versions and times differ in their digits.
MOST_GROWTH = 1.25


@dataclass
class Figures:
    tally: Tally
    trips: int
    seconds: float = 0
    megabytes: float = 0


def uncovered(sandbox):
    """The commands and routes that have neither a row nor a reason, and the reasons for nothing."""
    commands = {it["name"] for it in Slipway.json(sandbox, "--help")}
    for source in (ROOT / "src" / "dashboard").glob("*.cpp"):
        commands.update(re.findall(r'routes\["(\w+ api/[\w/]+)"\]', source.read_text()))
    rows = [row for source in SOURCES for row in source.rows(sandbox, 1)]
    excused = {name for source in SOURCES for name, why in source.WITHOUT_ROW.items() if why}
    lacking = {it for it in commands if not any(row.is_of(it) for row in rows)}
    return sorted(lacking ^ excused)


def peak_of(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024


def slow_client(sandbox):
    link = SlowLink()
    cluster = BareClient(sandbox).host
    slow = link.relay(cluster)
    assert len(slow) == len(cluster), "a reply's length must stay as it is"
    google = link.relay(
        urlsplit(sandbox.endpoints["google"]).netloc,
        lambda reply: reply.replace(cluster.encode(), slow.encode()),
    )
    link.round_trip = ROUND_TRIP
    return with_google_at(sandbox, google)


class Pass(contextlib.ExitStack):
    """Runs rows through one client. With a `counter` it counts them, and otherwise times them."""

    def __init__(self, client, counter=None):
        super().__init__()
        self.client, self.counter, self.url, self.dashboard = client, counter, None, None

    def watching(self, process):
        return self.counter.counting(process) if self.counter else contextlib.nullcontext()

    def open_dashboard(self):
        def start(*words, **options):
            self.dashboard = self.client.start(*words, **options)
            self.enter_context(self.watching(self.dashboard))
            return self.dashboard

        starter = copy.copy(self.client)
        starter.start = start
        self.url = self.enter_context(running_dashboard(starter))

    def ask(self, line):
        method, path = line.split()
        request = urllib.request.Request(self.url + path, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return reply.read().decode()

    def route(self, line, values):
        if not self.url:
            self.open_dashboard()
        with self.watching(self.dashboard):
            eventually(lambda: values.get("id", "") in self.ask("GET api/board?at_once=1"))
        with self.watching(self.dashboard) as tally:
            start = time.perf_counter()
            self.ask(line)
            seconds = time.perf_counter() - start
            return Tally(list(tally.waves)) if tally else (seconds, peak_of(self.dashboard))

    def until_ready(self, client, words, mark):
        start = time.perf_counter()
        process = client.start(*words, stderr=subprocess.STDOUT)
        with process, self.watching(process) as tally:
            try:
                assert any(mark in line for line in process.stdout), f"it never said {mark}"
                seconds = time.perf_counter() - start
                return Tally(list(tally.waves)) if tally else (seconds, peak_of(process))
            finally:
                process.send_signal(signal.SIGKILL)

    def measure(self, row, values):
        line = re.sub(r"\{(\w+)\}", lambda it: str(values.get(it[1], it[0])), row.line)
        if row.is_a_route:
            return self.route(line, values)
        # Its watches would be counted as another command's requests.
        self.close()
        self.url = None
        client, words = copy.copy(self.client), shlex.split(line)
        client.program = [BIN / row.program]
        if row.until:
            return self.until_ready(client, words, row.until)
        if self.counter:
            return self.counter.count(client, *words, expect=row.expect, stdin=row.stdin)
        client.program = [sys.executable, "-S", "-c", LAUNCHER, *client.program]
        said = client(*words, expect=int(row.expect != 0), stdin=row.stdin).stderr
        seconds, _, megabytes = json.loads(said[said.rindex("[") :])
        return seconds, megabytes

    def run(self, row):
        values = row.before()
        try:
            return self.measure(row, values if isinstance(values, dict) else {})
        finally:
            row.after()


def figures_of(rows, counter, slow, failures):
    found = {}
    with Pass(counter.client, counter) as counting:
        for row in rows:
            try:
                tally = counting.run(row)
            except (AssertionError, OSError) as error:
                failures.append(f"{row.name} failed: {error}")
                continue
            found[row.name] = Figures(
                tally, tally.trips_to_last_change if row.waits else tally.trips
            )
    with Pass(slow) as timing:
        for row in (row for row in rows if row.name in found):
            try:
                found[row.name].seconds, found[row.name].megabytes = timing.run(row)
            except (AssertionError, OSError) as error:
                failures.append(f"{row.name} failed: {error}")
    return found


def misses_of(row, figures):
    """Each with its reason, which is empty if none is known."""
    first, last = figures[0].tally, figures[-1].tally
    if row.aim is not None and max(it.trips for it in figures) > row.aim:
        yield f"over {row.aim} trips", row.why_missed
    has_grown = last.size > first.size * MOST_GROWTH or last.requests > first.requests * MOST_GROWTH
    if row.is_about_one_run and has_grown:
        yield "grows", row.why_it_grows


def report(rows, by_size, shows_requests):
    """Returns the misses that have no reason."""
    title = "    ms  requests  trips      KB    MB"
    print(f"{'':44}", *(f"{f'at size {size}':^{len(title)}}" for size in by_size), sep=" |")
    print(f"{'':44}", *(title for _ in by_size), sep=" |")
    reasons, unexplained = {}, []
    for row in rows:
        figures = [found[row.name] for found in by_size.values() if row.name in found]
        if len(figures) < len(by_size):
            continue
        cells = [
            f"{it.seconds * 1e3:6.0f} {it.tally.requests:9} {it.trips:5}{'+' if row.waits else ' '}"
            f" {it.tally.size / 1e3:7.0f} {it.megabytes:5.0f}"
            for it in figures
        ]
        marks = ""
        for miss, why in misses_of(row, figures):
            note = f" [{reasons.setdefault(why, len(reasons) + 1)}]" if why else ""
            marks += f"  MISSED: {miss}{note}"
            unexplained += [] if why else [f"{row.name}: {miss}"]
        print(f"{row.name[:44]:44}", *cells, sep=" |", end=f"{marks}\n")
        if shows_requests:
            print(figures[-1].tally, end="\n\n")
    print("\n+ It then polls for the outcome, which is timed and not counted in the trips.")
    for why, number in reasons.items():
        print(f"[{number}] {why}")
    return unexplained


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="a pattern that rows must match")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--requests", action="store_true", help="list each row's requests")
    asked = parser.parse_args()
    failures, by_size = [], {}
    with tempfile.TemporaryDirectory() as folder:
        sandbox = Sandbox(folder)
        if lacking := uncovered(sandbox):
            sys.exit(f"Each needs either a row or a reason in WITHOUT_ROW: {', '.join(lacking)}")
        if not any(re.search(asked.filter, it.name) for s in SOURCES for it in s.rows(sandbox, 1)):
            sys.exit(f"No row matches {asked.filter}")
        with running(sandbox), contextlib.ExitStack() as stack:
            for before, size in zip([0, *sorted(asked.sizes)], sorted(asked.sizes), strict=False):
                run_rows.grow(sandbox, before, size)
                if not before:
                    clients = stack.enter_context(Counter(sandbox)), slow_client(sandbox)
                rows = [row for source in SOURCES for row in source.rows(sandbox, size)]
                rows = [row for row in rows if re.search(asked.filter, row.name)]
                by_size[size] = figures_of(rows, *clients, failures)
    failures += report(rows, by_size, asked.requests)
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
