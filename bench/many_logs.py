"""Follows 256 workers' logs at two volumes, and checks every line and the follower's memory.

Every other line is the worker's own, so that half cannot be folded. The reader stops for a while as
the flood begins, as a pager would. Memory is bounded if ten times the lines need about as much.
"""

import argparse
import re
import tempfile
import time
from pathlib import Path

from harness.sandbox import Sandbox, running

HOSTS = 16
STALL = 10
MOST_GROWTH = 1.5
FLOOD = """until [ -e /tmp/go ]; do sleep 1; done
awk -v me="$HOSTNAME" 'BEGIN {{
  for (i = 0; i < {}; i++) printf "%d %100s\\n", i, i % 2 ? me : "" }}'"""


def numbers(ranges):
    for part in ranges.split(","):
        first, _, last = part.partition("-")
        yield from range(int(first), int(last or first) + 1)


def workers(label):
    for part in label.split():
        slices, indexes = part.split("/")
        yield from ((s, i) for s in numbers(slices) for i in numbers(indexes))


def peak_megabytes(process):
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def follow(sandbox, hardware, count, lines):
    name = f"flood-{lines}"
    sandbox.submit(name, FLOOD.format(lines), hardware=hardware)
    due, started, shown, peak = {}, set(), 0, 0
    with (
        tempfile.TemporaryFile("w+") as notes,
        sandbox.start("workload", "logs", name, "--all", "--follow", stderr=notes) as follower,
    ):
        for line in follower.stdout:
            label, word = re.match(r"\[(.*?)\] (\S*)", line).groups()
            if " XPK Start" in line:
                started.update(workers(label))
                if len(started) == count:
                    sandbox("workload", "exec", name, "--all", "touch /tmp/go", timeout=600)
                    time.sleep(STALL)
            elif word.isdigit():
                shown += 1
                for worker in workers(label):
                    assert due.get(worker, 0) == int(word), (worker, line)
                    due[worker] = int(word) + 1
            if shown % 500 == 0 or not word.isdigit():
                peak = max(peak, peak_megabytes(follower))
        notes.seek(0)
        assert "cut short" not in notes.read()
    assert follower.returncode == 0
    assert list(due.values()) == [lines] * count
    print(
        f"{count} workers, {count * lines:,} lines ({count * lines * 106 / 1e6:.0f} MB) folded into"
        f" {shown:,}: none lost, doubled or out of order; peak memory {peak:.0f} MB"
    )
    sandbox("workload", "delete", name)
    return peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slices", type=int, default=16, help=f"of {HOSTS} workers each")
    parser.add_argument("--lines", type=int, default=1000, help="of each worker, in the first run")
    options = parser.parse_args()
    hardware = (f"--tpu-type=v5p-{8 * HOSTS}", f"--num-slices={options.slices}")
    with tempfile.TemporaryDirectory() as folder, running(Sandbox(folder)) as sandbox:
        sandbox("cluster", "create", *hardware, "--spot", timeout=900)
        less, more = (
            follow(sandbox, hardware, options.slices * HOSTS, options.lines * times)
            for times in (1, 10)
        )
    verdict = "met" if more / less <= MOST_GROWTH else "MISSED"
    print(f"Ten times the lines take {more / less:.2f}x the memory; aim {MOST_GROWTH}x {verdict}.")


if __name__ == "__main__":
    main()
