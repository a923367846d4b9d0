"""Runs the supervisors of one run as plain processes, each on a loopback address of its own."""

import contextlib
import json
import os
import signal
import socket
import subprocess
from pathlib import Path

from harness.cli import BIN, eventually

PROGRAM = BIN / "slipway-supervisor"
SECRET = "5f0c1a52-run"


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class Worker:
    """Its command starts in the run's folder, and has its index as $RANK."""

    def __init__(self, run, index, command, flags, env, options):
        self.folder = run.folder / f"worker-{len(run.workers)}"
        self.folder.mkdir()
        self.address = (run.host(index), run.port)
        words = [PROGRAM, "--state", self.folder / "state", "--leader", run.host(0)]
        words += ["--listen", run.host(index), "--port", run.port, "--pods", run.size]
        words += ["--index", index, "--termination-log", self.folder / "message"]
        # These are a run's first pods, and need no controller unless `flags` say otherwise.
        words += ["--own-restarts", 1000, *flags]
        variables = {
            "PATH": "/usr/bin:/bin",
            "RANK": str(index),
            "SLIPWAY_RUN_ID": SECRET,
            "SLIPWAY_POD": f"pod-{index}",
            "SLIPWAY_NODE": f"node-{index}",
            "SLIPWAY_RESTARTS": "0",
            "SLIPWAY_EXECUTION": "0",
            **env,
        }
        command = ["bash", "-c", command] if isinstance(command, str) else command
        with open(self.folder / "out", "wb") as out, open(self.folder / "err", "wb") as err:
            self.process = subprocess.Popen(
                [*map(str, words), "--", *command],
                env={name: value for name, value in variables.items() if value is not None},
                cwd=run.folder,
                **{"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err, **options},
            )

    def text(self, name):
        """Of "out", "err", "message", "state/group" or "state/result"."""
        path = self.folder / name
        return path.read_text(errors="replace") if path.exists() else ""

    def await_line(self, words, name="out"):
        eventually(lambda: words in self.text(name))

    def wait(self):
        return self.process.wait(120)

    @property
    def message(self):
        return json.loads(self.text("message"))

    def connect(self):
        def attempt():
            with contextlib.suppress(ConnectionRefusedError):
                return socket.create_connection(self.address, 120)

        return eventually(attempt)

    def answers(self, ask, **more):
        """Yields each line of the answer."""
        with self.connect() as line, line.makefile() as lines:
            line.sendall(json.dumps({"secret": SECRET, "ask": ask, **more}).encode() + b"\n")
            yield from map(json.loads, lines)

    def ask(self, ask="report", **more):
        return next(self.answers(ask, **more))

    def kill(self):
        """Kills the supervisor, and then its command, as the wrapper would."""
        if self.process.poll() is not None:
            return
        self.process.kill()
        self.process.wait()
        if group := self.text("state/group"):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(int(group), signal.SIGKILL)


class Run(contextlib.AbstractContextManager):
    def __init__(self, folder, size):
        self.folder = Path(folder)
        self.size = size
        self.workers = []
        # While this is bound, no other test is given the port.
        self.reservation = socket.socket()
        self.reservation.bind(("127.0.0.1", 0))
        self.port = self.reservation.getsockname()[1]

    def host(self, index):
        return f"127.1.{index // 250}.{index % 250 + 1}"

    def add(self, index, command, *flags, env=None, **options):
        self.workers.append(Worker(self, index, command, flags, env or {}, options))
        return self.workers[-1]

    def start(self, command, *flags, **options):
        """Starts every worker, and waits for the group. Then `signal`s "formed"."""
        for index in range(self.size):
            self.add(index, command, *flags, **options)
        for worker in self.workers:
            eventually(lambda worker=worker: worker.ask()["is_formed"])
        self.signal("formed")
        return self.workers

    def signal(self, name):
        """Lets the commands past `gate(name)`."""
        (self.folder / name).touch()

    def wait(self):
        return [worker.wait() for worker in self.workers]

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()
        self.reservation.close()


def gate(name):
    """Shell commands that wait for `Run.signal`."""
    return f"until [ -e {name} ]; do sleep 0.02; done; "
