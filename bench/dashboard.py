"""Times the dashboard's frames in Chromium, among 4,096 hosts and 2,000 changing workloads.

The baseline is fixed here: the same scrolling with a cluster of one slice and one workload, in the
same run. The cluster is the tests' scripted one, so only slipway and the page are measured.
Chromium draws without a GPU. A busy machine lengthens the frames, but hardly their CPU time.
"""

import resource
import statistics
import tempfile
import threading
import time

from harness.browser import expect, opened, running_browser, running_dashboard
from harness.cli import Slipway
from harness.fleet import DEFAULT_QUEUE, Fleet

SLICE_HOSTS = 16
CHANGES_A_SECOND = 20
MOST_RATIO = 2

# The gaps between 240 frames, while the view scrolls.
FRAMES = """async () => {
  const frame = () => new Promise(requestAnimationFrame);
  const gaps = [];
  for (let last = await frame(); gaps.length < 240; ) {
    document.getElementById("view").scrollTop += 12;
    const time = await frame();
    gaps.push(time - last);
    last = time;
  }
  return gaps;
}"""
# From a key to the frame after the one that shows its effect.
KEY = """async (key) => {
  const start = performance.now();
  dispatchEvent(new KeyboardEvent("keydown", { key }));
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - start;
}"""


def churn(fleet, slices, stop):
    for turn in range(CHANGES_A_SECOND * 600):
        if stop.wait(2 / CHANGES_A_SECOND):
            return
        fleet.node(f"np-{turn % slices}", 0, SLICE_HOSTS, cordoned=turn // slices % 2 == 0)
        fleet.run(f"run-{turn % slices}", SLICE_HOSTS, [f"np-{turn % slices}"], user=f"u{turn}")


def scroll(page, key):
    """The view's time to open, its frames, and the CPU time of the page's thread for each."""
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def spent():
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return next(it["value"] for it in metrics if it["name"] == "TaskDuration")

    opening = page.evaluate(KEY, key)
    before = spent()
    gaps = page.evaluate(FRAMES)
    return opening, gaps, 1000 * (spent() - before) / len(gaps)


def childrens_cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(browser, slipway, slices, workloads):
    """For each view, what `scroll` gives; the times to load and to show news; slipway's CPU."""
    with Fleet() as fleet:
        chips = 4 * SLICE_HOSTS * slices
        fleet.queue(DEFAULT_QUEUE, quota=chips, used=chips)
        for number in range(slices):
            fleet.slice(f"np-{number}", SLICE_HOSTS)
        for number in range(workloads):
            pools = [f"np-{number}"] if number < slices else []
            fleet.run(f"run-{number}", SLICE_HOSTS, pools, age=number)
        fleet.validation(SLICE_HOSTS, slow=["np-0-2"])
        began, spent = time.perf_counter(), childrens_cpu()
        dashboard = running_dashboard(
            slipway, "--context=scripted", **fleet.context(slipway.folder)
        )
        with dashboard as url, opened(browser, url) as page:
            page.locator(".slice").last.wait_for(state="attached")
            loaded = time.perf_counter() - began
            expect(page.locator(".slice .host")).to_have_count(slices * SLICE_HOSTS)

            stop = threading.Event()
            threading.Thread(target=churn, args=(fleet, slices, stop), daemon=True).start()
            start = time.perf_counter()
            fleet.node("np-0", 1, SLICE_HOSTS, ready=False)
            page.locator(".slice .down").wait_for(state="attached")
            news = time.perf_counter() - start
            keys = {"queues": "2", "runs": "3", "readiness": "4", "map": "1"}
            views = {it: scroll(page, key) for it, key in keys.items()}
            stop.set()
    return views, loaded, news, (childrens_cpu() - spent) / (time.perf_counter() - began)


def main():
    with tempfile.TemporaryDirectory() as folder, running_browser() as browser:
        small, *_ = measure(browser, Slipway(folder), 1, 1)
        large, loaded, news, share = measure(browser, Slipway(folder), 4096 // SLICE_HOSTS, 2000)
    print(f"4,096 hosts, 2,000 workloads: shown in {loaded:.1f} s, and a change in {news:.1f} s")
    print(f"at {CHANGES_A_SECOND} changes a second, slipway takes {share:.0%} of one core")
    print(
        "view       opens in   CPU a frame   median frame   95th   longest   95th, 1 slice   ratio"
    )
    for view, (opening, gaps, cpu) in large.items():
        ours, base = (statistics.quantiles(it, n=20)[-1] for it in (gaps, small[view][1]))
        print(
            f"{view:9} {opening:6.0f} ms {cpu:10.1f} ms {statistics.median(gaps):11.0f} ms"
            f" {ours:3.0f} ms {max(gaps):6.0f} ms {base:12.0f} ms {ours / base:6.1f}x"
            f"   {MOST_RATIO}x {'met' if round(ours / base, 1) <= MOST_RATIO else 'MISSED'}"
        )


if __name__ == "__main__":
    main()
