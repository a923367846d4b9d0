"""Measures what the supervisor costs one worker: memory, CPU, and the speed of its log."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness.cli import BIN

ROUNDS = 5
WATCHED_SECONDS = 20
LINE = "completed step: 1234, seconds: 0.512, TFLOP/s/device: 412.3, loss: 2.718"
TRAINING = f"import time\nwhile True: print('{LINE}', flush=True); time.sleep(0.1)"
WRITERS = {
    "a write for each line": f"for _ in range(1_000_000): print('{LINE}', flush=True)",
    "buffered": f"for _ in range(3_000_000): print('{LINE}')",
}
# Like a container runtime, it takes the log apart into lines, and writes each with a prefix.
READER = "import sys\nfor line in sys.stdin.buffer: sys.stdout.buffer.write(b'stdout F ' + line)"


def supervised(folder):
    state = tempfile.mkdtemp(dir=folder)
    alone = ["--jobs", "1", "--pods", "1", "--containers", "1"]
    alone += ["--job", "0", "--index", "0", "--container", "0", "--leader", "localhost"]
    files = ["--state", state, "--termination-log", f"{state}/termination-log"]
    return [BIN / "slipway-supervisor", *alone, *files, "--"]


def seconds_to_log(prefix, script):
    start = time.perf_counter()
    with subprocess.Popen(
        [*prefix, sys.executable, "-c", script], stdout=subprocess.PIPE
    ) as writer:
        reader = [sys.executable, "-c", READER]
        subprocess.run(reader, stdin=writer.stdout, stdout=subprocess.DEVNULL, check=True)
    assert writer.returncode == 0
    return time.perf_counter() - start


def cost_while_training(folder):
    words = [*supervised(folder), sys.executable, "-c", TRAINING]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
        time.sleep(WATCHED_SECONDS)
        place = Path("/proc", str(process.pid))
        busy = int((place / "schedstat").read_text().split()[0]) / 1e9
        status = dict(line.split(":", 1) for line in (place / "status").read_text().splitlines())
        process.terminate()
    return int(status["VmHWM"].split()[0]) / 1024, busy / WATCHED_SECONDS


def main():
    os.environ.pop("PYTHONUNBUFFERED", None)
    with tempfile.TemporaryDirectory() as folder:
        memory, share = cost_while_training(folder)
        print(f"peak memory {memory:.1f} MB (aim 10), {share:.2%} of a core (aim 1%)")
        for title, script in WRITERS.items():
            pairs = [
                (seconds_to_log([], script), seconds_to_log(supervised(folder), script))
                for _ in range(ROUNDS)
            ]
            bare, ours = map(statistics.median, zip(*pairs, strict=True))
            print(f"{title}: {ours:.2f} s against {bare:.2f} s, {ours / bare:.2f} times (aim 1.1)")


if __name__ == "__main__":
    main()
