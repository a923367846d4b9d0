"""What logs cost: following 1,536 workers, printing them all as JSON, and reading Cloud Logging.

Every other line is the worker's own, so that half cannot be folded. The follower's reader stops for
a while as the flood begins, as a pager would, and every line is checked. The API server is a
stand-in with the real one's HTTP/2. With --sandbox, real pods are followed through a real one.
"""

import argparse
import datetime
import json
import os
import subprocess
import sys
import tempfile
import time

from harness.cli import eventually
from harness.many_logs import HOSTS, ManyLogs, Tally, build_front, status_of
from harness.sandbox import Sandbox, running

STALL = 10
MOST_MEGABYTES = 200
MOST_GROWTH = 1.5
MOST_CLOUD_RATIO = 3
PAGE = 1000
FLOOD = """until [ -e /tmp/go ]; do sleep 1; done
awk -v me="$HOSTNAME" 'BEGIN {{
  for (i = 0; i < {}; i++) printf "%d %100s\\n", i, i % 2 ? me : "" }}'"""
verdicts = []


def judge(text, is_met):
    verdicts.append(is_met)
    print(f"{text}: {'met' if is_met else 'MISSED'}", flush=True)


def check_flood(follower, count, lines, begin_flood, end_run):
    """Gives the follower's peak memory in MB."""
    tally = Tally()
    tally.read_until(follower, lambda: len(tally.started) == count)
    begin_flood()
    time.sleep(STALL)
    start = time.perf_counter()
    tally.read_until(follower, lambda: tally.total == count * lines)
    took = time.perf_counter() - start
    peak, threads = status_of(follower, "VmHWM") / 1024, status_of(follower, "Threads")
    end_run()
    for line in follower.stdout:
        tally.add(line)
    assert (follower.wait(), list(tally.due.values())) == (0, [lines] * count)
    print(
        f"{count} workers, {count * lines:,} lines ({count * lines * 106 / 1e6:.0f} MB) folded into"
        f" {tally.shown:,} in {took:.1f} s: none lost, doubled or out of order;"
        f" {threads} threads, {peak:.0f} MB"
    )
    return peak


def follow(logs, lines, quiet):
    def begin_flood():
        eventually(lambda: logs.state()["following"] == logs.count)
        time.sleep(quiet)
        seen = logs.state(lines=lines)
        print(
            f"After {quiet} quiet seconds: {seen['follows']} streams opened, on"
            f" {seen['connections']} connections; {seen['checks']} checks of silent ones"
        )

    with (
        tempfile.TemporaryFile("w+") as notes,
        logs.start("--all", "--follow", stderr=notes) as follower,
    ):
        peak = check_flood(follower, logs.count, lines, begin_flood, logs.end_run)
        notes.seek(0)
        assert "cut short" not in notes.read()
    return peak


def follow_in_sandbox(folder, slices, lines):
    hardware = (f"--tpu-type=v5p-{8 * HOSTS}", f"--num-slices={slices}")
    with running(Sandbox(folder)) as sandbox, tempfile.TemporaryFile("w+") as notes:

        def touch(name):
            sandbox("workload", "exec", "flood", "--all", f"touch /tmp/{name}", timeout=900)

        sandbox("cluster", "create", *hardware, "--spot", timeout=900)
        script = FLOOD.format(lines) + "\nuntil [ -e /tmp/end ]; do sleep 1; done"
        sandbox.submit("flood", script, hardware=hardware)
        words = ("workload", "logs", "flood", "--all", "--follow")
        with sandbox.start(*words, stderr=notes) as follower:
            check_flood(follower, slices * HOSTS, lines, lambda: touch("go"), lambda: touch("end"))
        notes.seek(0)
        assert "cut short" not in notes.read()


def cost_of(logs, *flags):
    """The output, the seconds of CPU, and the peak memory in MB."""
    peak = 0
    with tempfile.TemporaryFile() as output:
        process = logs.start(*flags, stdout=output, stderr=subprocess.DEVNULL)
        # The kernel's own figure would include this process's memory, from before the exec.
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            peak = max(peak, status_of(process, "VmHWM") / 1024)
            time.sleep(0.01)
        _, process.returncode, usage = ended
        assert process.returncode == 0
        output.seek(0)
        return output.read(), usage.ru_utime + usage.ru_stime, peak


def cloud_logging(fleet, lines):
    """One pod's lines, in entries with the labels that GKE adds unless `fields` leaves them out."""
    pod = next(iter(fleet.held["pods"].values()))["metadata"]
    names = {"pod_name": pod["name"], "container_name": "main", "namespace_name": "default"}
    labels = {f"k8s-pod/{key.replace('.', '_')}": value for key, value in pod["labels"].items()}
    whole = {"labels": labels, "resource": {"type": "k8s_container", "labels": names}}
    start = datetime.datetime.now(datetime.UTC)

    def entry(number, source):
        stamp = start + datetime.timedelta(milliseconds=number)
        text = f"{number} {pod['name'] if number % 2 else '':>100}"
        return source | {"timestamp": f"{stamp:%FT%T.%fZ}", "textPayload": text, "severity": "INFO"}

    def answer(request):
        if "textPayload:" in request.json["filter"]:
            return {}
        part = {"resource": {"labels": {"pod_name": pod["name"]}}}
        first = int(request.json.get("pageToken", 0))
        last = min(first + min(request.json["pageSize"], PAGE), lines)
        source = part if "fields" in request.query else whole
        page = {"entries": [entry(it, source) for it in range(first, last)]}
        return page | ({"nextPageToken": str(last)} if last < lines else {})

    return answer


def compare_sources(folder, front, lines):
    with ManyLogs(folder, front, 1, lambda request: answer(request)) as logs:
        answer = cloud_logging(logs.fleet, lines)
        logs.state(lines=lines)
        printed, from_pod, _ = cost_of(logs)
        logs.end_run()
        for _, name in list(logs.fleet.held["pods"]):
            logs.fleet.remove("Pod", name, "default")
        kept, from_cloud, _ = cost_of(logs)
    assert kept.splitlines() == printed.splitlines()[1:]
    judge(
        f"{lines:,} lines take {from_pod:.2f} s of CPU from the pod, and {from_cloud:.2f} s from"
        f" Cloud Logging: {from_cloud / from_pod:.1f} times; at most {MOST_CLOUD_RATIO}",
        from_cloud / from_pod <= MOST_CLOUD_RATIO,
    )


def print_json(logs, lines):
    logs.state(lines=lines)
    output, seconds, peak = cost_of(logs, "--all", "-o", "json")
    assert sum(len(it["workers"]) for it in json.loads(output)) == logs.count * (lines + 1)
    megabytes = logs.count * lines * 106 / 1e6
    print(f"--all -o json of {megabytes:.0f} MB: {seconds:.1f} s of CPU, {peak:.0f} MB")
    return peak


def judge_memory(less, more):
    judge(f"Under {MOST_MEGABYTES} MB", max(less, more) < MOST_MEGABYTES)
    growth = f"Ten times the lines take {more / less:.2f} times the memory; at most {MOST_GROWTH}"
    judge(growth, more / less <= MOST_GROWTH)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slices", type=int, default=96, help=f"of {HOSTS} workers each")
    parser.add_argument("--lines", type=int, default=300, help="of each worker, in the first run")
    parser.add_argument("--quiet", type=int, default=70, help="seconds before the first flood")
    parser.add_argument("--cloud-lines", type=int, default=200_000)
    parser.add_argument("--sandbox", action="store_true", help="only follow, and in a sandbox")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.sandbox:
            return follow_in_sandbox(folder, options.slices, options.lines)
        front, peaks = build_front(folder), []
        for times, quiet in ((1, options.quiet), (10, 0)):
            with ManyLogs(folder, front, options.slices) as logs:
                peaks.append(follow(logs, options.lines * times, quiet))
        judge_memory(*peaks)
        with ManyLogs(folder, front, options.slices) as logs:
            judge_memory(*(print_json(logs, options.lines * times // 3) for times in (1, 10)))
        compare_sources(folder, front, options.cloud_lines)
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
