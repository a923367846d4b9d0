"""Gives slipway each kind of input at a tenth of its limit, and at the limit.

Work that is linear then takes at most ten times the CPU time and the memory. slipway must not
crash, or need more than 4 GiB. Arguments choose the cases whose names contain one of them.
"""

import sys
import tempfile

from harness.cli import Slipway
from harness.large_inputs import CASES, cost_of

GROWTH = 10
# Above the growth, for sorted maps and for the noise in a short time.
AIM = 15
# A shorter time is mostly the program's start.
LEAST_SECONDS = 0.05
MOST_SECONDS = 120
MOST_BYTES = 4 << 30


def measure(case, count):
    with tempfile.TemporaryDirectory() as folder:
        slipway = Slipway(folder)
        words = case.words(slipway.folder / "user", count)
        return cost_of(slipway, words, MOST_SECONDS, MOST_BYTES)


def main():
    print(f"{'':42}    count  CPU time  peak memory  against a tenth")
    for case in CASES:
        if not any(part in case.name for part in sys.argv[1:] or [""]):
            continue
        few, many = measure(case, case.most // GROWTH), measure(case, case.most)
        time = many.seconds / max(few.seconds, LEAST_SECONDS)
        memory = many.megabytes / few.megabytes
        verdict = "met" if many.is_as_meant(case) and max(time, memory) <= AIM else "MISSED"
        refusal = many.stderr.partition("error: ")[2].partition("\n")[0][:80]
        print(
            f"{case.name:42} {case.most:8} {many.seconds:7.2f} s {many.megabytes:9.0f} MB"
            f"  {time:5.1f}x {memory:4.1f}x  {verdict}  {refusal}",
            flush=True,
        )


if __name__ == "__main__":
    main()
