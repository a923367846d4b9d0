#!/usr/bin/env python
"""Builds a CMake preset. What needs Go or the network is done while the C++ compiles."""

import argparse
import contextlib
import filecmp
import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()


def say(line: str) -> None:
    """On a terminal, it takes the place of Ninja's line of progress, which then comes again."""
    print("\r\033[K" * sys.stderr.isatty() + line, file=sys.stderr, flush=True)


class Background:
    """Runs programs one after another, in a thread, and passes on all they say but downloads."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.process: subprocess.Popen[str] | None = None
        self.is_stopped = False

    def run(self, *words: str | Path) -> None:
        with self.lock:
            if self.is_stopped:
                return
            self.process = process = subprocess.Popen(
                words,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                process_group=0,
            )
        with process:
            for line in process.stdout or []:
                if not line.startswith("go: downloading "):
                    say(line.rstrip("\n"))
        if process.returncode != 0:
            raise subprocess.CalledProcessError(process.returncode, words)

    def stop(self) -> None:
        with self.lock, contextlib.suppress(ProcessLookupError):
            self.is_stopped = True
            if self.process and self.process.returncode is None:
                os.killpg(self.process.pid, signal.SIGTERM)


def install_uv(folder: Path) -> None:
    uv, copy = Path(sys.executable).with_name("uv"), folder / "libexec/slipway/uv"
    if not (copy.exists() and filecmp.cmp(uv, copy)):
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.unlink(missing_ok=True)
        shutil.copy2(uv, copy)


def build(preset: str, folder: Path, targets: list[str], has_sandbox: bool, parts: bool) -> None:
    def compile_targets(*names: str) -> None:
        chosen = ["--target", *names] if names else []
        subprocess.run(["cmake", "--build", folder, "--parallel", str(CORES), *chosen], check=True)

    background = Background()
    with ThreadPoolExecutor(1) as thread:
        try:
            jobs = []
            if has_sandbox:
                go = ["go", "-C", str(ROOT / "sandbox/node"), "build", "-o"]
                jobs.append(thread.submit(background.run, *go, folder / "bin/slipway-node"))
            subprocess.run(["cmake", "--preset", preset, "--log-level=WARNING"], check=True)
            if parts:
                compile_targets("slipway-sandbox")
                jobs.append(thread.submit(background.run, folder / "bin/slipway-sandbox", "fetch"))
            compile_targets(*targets)
            install_uv(folder)
            if jobs and not jobs[0].done():
                say("Building the sandbox's node agent with Go")
            for job in jobs:
                job.result()
        finally:
            background.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("preset")
    parser.add_argument("folder", type=Path, help="the preset's build folder")
    parser.add_argument("targets", nargs="*", help="all of them, if none is named")
    parser.add_argument("--parts", action="store_true", help="also fetch the sandbox's parts")
    given = parser.parse_args()
    # The background is a process group of its own, which these would not reach.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    has_sandbox = given.preset != "macos"
    try:
        build(given.preset, given.folder.absolute(), given.targets, has_sandbox, given.parts)
    except subprocess.CalledProcessError as failure:
        sys.exit(f"{Path(failure.cmd[0]).name} failed; its messages are above.")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
