"""Real Chromium under Playwright, and a running `slipway dashboard` for it to open."""

import functools
import importlib
import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

from harness.cli import DEAD_PROXY, ROOT
from harness.debian import debian_prefix


@functools.cache
def playwright():
    """Its synchronous API, from an environment of its own that has the same Python."""
    where = "import sysconfig; print(sysconfig.get_path('purelib'))"
    tools = [ROOT / "tools" / "with-env", "--python", "tests/harness/requirements-browser.txt"]
    sys.path.append(subprocess.check_output([*tools, "python", "-c", where], text=True).strip())
    api = importlib.import_module("playwright.sync_api")
    # Only so that a broken test ends.
    api.expect.set_options(timeout=90_000)
    return api


def expect(subject):
    return playwright().expect(subject)


def chromium():
    """The program, and the variables that it needs."""
    for name in ("chromium", "chromium-browser", "google-chrome"):
        if found := shutil.which(name):
            return found, {}
    unpacked = debian_prefix("chromium", "chromium-headless-shell")
    libraries = ":".join(map(str, unpacked.glob("**/lib/x86_64-linux-gnu/**/")))
    return unpacked / "usr/lib/chromium/chromium-headless-shell", {"LD_LIBRARY_PATH": libraries}


@contextmanager
def running_browser():
    program, variables = chromium()
    with playwright().sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=program,
            env={**os.environ, **variables},
            args=["--disable-gpu", "--disable-quic"],
            proxy={"server": DEAD_PROXY, "bypass": "127.0.0.1"},
        )


@contextmanager
def dashboard_process(slipway, *flags, command=("dashboard",), **options):
    """Gives it, and its address."""
    with slipway.start(*command, *flags, "-o", "json", stderr=None, **options) as process:
        try:
            text = ""
            while not text.endswith("\n}\n") and (line := process.stdout.readline()):
                text += line
            assert "url" in json.loads(text), text
            yield process, json.loads(text)["url"]
            process.send_signal(signal.SIGINT)
            assert process.wait() == 130
        finally:
            process.kill()


@contextmanager
def running_dashboard(slipway, *flags, **options):
    """Gives its address."""
    with dashboard_process(slipway, *flags, **options) as (_, url):
        yield url


@contextmanager
def opened(browser, url, **options):
    """A page that must throw nothing, break no rule of its own, and ask only its own server."""
    faults = []
    with browser.new_context(viewport={"width": 1360, "height": 800}, **options) as context:
        context.set_default_timeout(90_000)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda it: "Security Policy" in it.text and faults.append(it.text))
        page.on("request", lambda it: it.url.startswith(url) or faults.append(it.url))
        page.goto(url)
        yield page
    assert faults == []
