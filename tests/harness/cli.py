"""Runs the built slipway in an environment of its own, cut off from the user's and from Google."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("SLIPWAY_BIN", ROOT / "build" / "bin"))
CACHE_HOME = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
# Nothing listens here, so a request that strays from loopback fails on this machine.
DEAD_PROXY = "http://127.0.0.1:9"
# A sanitizer adds a process id to this. Its exit code alone could pass for an expected failure.
SANITIZER_LOG = Path(tempfile.gettempdir()) / f"slipway-sanitizer-{os.getpid()}"


class Slipway:
    def __init__(self, folder, **variables):
        self.folder = Path(folder)
        self.program = [BIN / "slipway"]
        (self.folder / "user").mkdir(parents=True, exist_ok=True)
        self.env = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(self.folder / "user"),
            "USER": "tester",
            "SLIPWAY_HOME": str(self.folder / "slipway"),
            "KUBECONFIG": str(self.folder / "kubeconfig"),
            "XDG_CACHE_HOME": str(CACHE_HOME),
            "NO_GCE_CHECK": "true",
            # slipway may borrow a token from a gcloud on that PATH, which must stay quiet too.
            "CLOUDSDK_CORE_CHECK_GCE_METADATA": "false",
            "CLOUDSDK_CORE_DISABLE_USAGE_REPORTING": "true",
            "CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK": "true",
            # No test may depend on a quick answer.
            "SLIPWAY_PRICE_WAIT": "60s",
            "https_proxy": DEAD_PROXY,
            "no_proxy": "127.0.0.1",
            **{f"{it}SAN_OPTIONS": f"log_path={SANITIZER_LOG}" for it in ("A", "UB")},
            # Ctrl-C ends the process at once, and so joins no thread.
            "TSAN_OPTIONS": f"log_path={SANITIZER_LOG}:report_thread_leaks=0",
            **variables,
        }

    def start(self, *words, env=None, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [*self.program, *map(str, words)],
            env={k: v for k, v in {**self.env, **(env or {})}.items() if v is not None},
            **{"cwd": self.folder / "user", "text": True, **pipes, **options},
        )

    def __call__(self, *words, expect=0, stdin=None, timeout=180, **options):
        """Runs to the end, and fails the test unless the exit code is `expect`."""
        if stdin is not None:
            options["stdin"] = subprocess.PIPE
        with self.start(*words, **options) as process:
            try:
                out, err = process.communicate(stdin, timeout)
            finally:
                process.kill()
        assert process.returncode == expect, f"{words} gave {process.returncode}:\n{out}{err}"
        return subprocess.CompletedProcess(words, process.returncode, out, err)

    def json(self, *words, **options):
        return json.loads(self(*words, "-o", "json", **options).stdout)

    def error(self, *words, expect=1, **options):
        """The one error of a failing command, which must say what, why and what next."""
        result = self(*words, "-o", "json", expect=expect, **options)
        error = json.loads(result.stdout)["error"]
        assert all(error[part] for part in ("what", "cause", "next")), error
        assert result.stderr.count("error: ") == 1, result.stderr
        return " | ".join(error[part] for part in ("what", "cause", "next"))

    def offline_steps(self, *words):
        place = ("--project", "p", "--zone", "us-central1-a", "--cluster", "c")
        return self.json(*words, *place, "--dry-run", "--offline")["steps"]


def eventually(probe, seconds=90):
    """Returns the probe's first true result. The limit only keeps a broken test from hanging."""
    start = time.monotonic()
    while not (result := probe()):
        waited = time.monotonic() - start
        assert waited < seconds, f"never became true: {probe}"
        # Most probes start a program, and would take a core from what they wait for.
        time.sleep(min(0.1 + waited / 4, 0.7))
    return result
