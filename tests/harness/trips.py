"""Counts a command's requests, and its round trips in sequence, without timing anything.

Relays hold every reply until the command can do nothing more without one, which is when all its
threads sleep. They then give all the replies at once. Each such wave is one round trip in sequence,
however busy the machine is. Handshakes are not counted, and neither is a registry.
"""

import asyncio
import base64
import contextlib
import copy
import json
import os
import re
import ssl
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from harness import http2
from harness.server import Identity

# More turns of the event loop than it takes to accept a connection and read from it.
SETTLING_TURNS = 30
QUESTIONS = ("reviews", ":testIamPermissions", ":getIamPolicy", ":list", "/query", "/query_range")


@dataclass
class Call:
    method: str
    target: str
    # Of the reply's body, uncompressed. A stream's is not counted.
    size: int = 0

    @property
    def is_a_change(self):
        is_a_question = "dryRun=" in self.target or urlsplit(self.target).path.endswith(QUESTIONS)
        return self.method not in ("GET", "HEAD") and not is_a_question


@dataclass
class Tally:
    waves: list
    result: object = None

    @property
    def calls(self):
        return [call for wave in self.waves for call in wave]

    @property
    def requests(self):
        return len(self.calls)

    @property
    def trips(self):
        return len(self.waves)

    @property
    def size(self):
        return sum(call.size for call in self.calls)

    @property
    def trips_to_last_change(self):
        """Leaves out a wait for the outcome, whose polls are as many as the cluster is slow."""
        changing = [n for n, wave in enumerate(self.waves, 1) if any(c.is_a_change for c in wave)]
        return max(changing, default=0)

    def __repr__(self):
        return "".join(
            f"\n{number:3} {call.method} {unquote(call.target)} ({call.size} bytes)"
            for number, wave in enumerate(self.waves, 1)
            for call in wave
        )


def sleep_of(pid):
    """How often each thread has been scheduled, or None if any is awake."""
    try:
        threads = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status")]
    except OSError:
        return None
    if not all(re.search(r"^State:\s+[SZ]", text, re.M) for text in threads):
        return None
    return [re.findall(r"^(?:Pid|\w+_ctxt_switches):.*", text, re.M) for text in threads]


def has_child(pid):
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if Path("/proc", name, "stat").read_text().rpartition(")")[2].split()[1] == str(pid):
                return True
    return False


def length_in(head):
    found = re.search(rb"(?im)^content-length: *(\d+)", head)
    return found and int(found[1])


def without_headers(head, *names):
    return re.sub(rb"(?im)^(%b):.*\n" % b"|".join(names), b"", head)


def with_header(head, line):
    return head.removesuffix(b"\r\n") + line + b"\r\n\r\n"


async def pipe(reader, writer):
    with contextlib.suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
    writer.close()


class Lockstep:
    """Relays for one command at a time."""

    def __init__(self):
        self.pid, self.waves, self.held, self.relays, self.servers = None, [], [], {}, []
        with tempfile.TemporaryDirectory() as folder:
            identity = Identity(Path(folder), "relay")
            self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.context.load_cert_chain(identity.certificate_file, identity.key_file)
        self.context.set_alpn_protocols(["h2", "http/1.1"])
        self.authority = base64.b64encode(identity.certificate.encode()).decode()
        self.loop = asyncio.new_event_loop()
        self.has_held = asyncio.Event()
        self.thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self.thread.start()
        asyncio.run_coroutine_threadsafe(self.keep_step(), self.loop)

    def before(self, host, authority=None):
        """The host of a relay to `host`. With the server's `authority`, both sides use TLS."""
        return asyncio.run_coroutine_threadsafe(self.open(host, authority), self.loop).result()

    @contextlib.contextmanager
    def counting(self, process):
        """Gives a tally of what the process asks for meanwhile."""
        self.waves, self.pid = [], process.pid
        yield Tally(self.waves)

    def count(self, slipway, *words, expect=0, stdin=None, **options):
        """Runs to the end, as a call of `slipway` does. It must know the relays' addresses."""
        counted, tallies = copy.copy(slipway), []

        def start(*words, **options):
            self.pid = None
            process = slipway.start(*words, **options)
            tallies.append(stack.enter_context(self.counting(process)))
            return process

        counted.start = start
        with contextlib.ExitStack() as stack:
            result = counted(*words, expect=expect, stdin=stdin, **options)
        return Tally(list(tallies[0].waves), result)

    def close(self):
        async def stop():
            for server in self.servers:
                server.close()
            others = asyncio.all_tasks() - {asyncio.current_task()}
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)

        asyncio.run_coroutine_threadsafe(stop(), self.loop).result()
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()
        self.loop.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    async def open(self, host, authority):
        assert host.startswith("127.0.0.1:"), host
        if (host, authority) not in self.relays:
            trust = authority and ssl.create_default_context(
                cadata=base64.b64decode(authority).decode()
            )

            async def serve(reader, writer):
                ended = (OSError, asyncio.IncompleteReadError, asyncio.CancelledError)
                with contextlib.closing(writer), contextlib.suppress(*ended):
                    tls = trust and not isinstance(writer, http2.Stream)
                    if tls and writer.get_extra_info("ssl_object").selected_alpn_protocol() == "h2":
                        await http2.Connection(reader, writer, serve).run()
                    else:
                        await self.carry(reader, writer, host, trust)

            server = await asyncio.start_server(
                serve, "127.0.0.1", 0, ssl=trust and self.context, backlog=1024
            )
            self.servers.append(server)
            self.relays[host, authority] = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        return self.relays[host, authority]

    async def carry(self, reader, writer, host, trust):
        head = await reader.readuntil(b"\r\n\r\n")
        call = Call(*head.decode().split()[:2])
        is_upgrade = re.search(rb"(?im)^upgrade:", head)
        is_stream = is_upgrade or re.search(r"[?&](watch|follow)=(true|1)", call.target)
        if re.search(rb"(?im)^expect:", head):
            writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        body = await reader.readexactly(length_in(head) or 0)
        if not is_upgrade:
            head = without_headers(head, b"accept-encoding", b"expect")
            head = with_header(head, b"Connection: close")
        answered, released = asyncio.Event(), asyncio.Event()
        self.held.append((call, answered, released))
        self.has_held.set()
        with contextlib.ExitStack() as stack:
            stack.callback(answered.set)
            far_reader, far_writer = await asyncio.open_connection(*host.split(":"), ssl=trust)
            stack.callback(far_writer.close)
            far_writer.write(head + body)
            reply = await far_reader.readuntil(b"\r\n\r\n")
            if not is_stream:
                length = 0 if call.method == "HEAD" else length_in(reply)
                whole = far_reader.read() if length is None else far_reader.readexactly(length)
                content = await whole
                call.size = len(content)
                reply = with_header(without_headers(reply, b"connection"), b"Connection: close")
                reply = await self.with_relayed_clusters(reply, content)
            answered.set()
            await released.wait()
            writer.write(reply)
            if is_stream:
                await asyncio.gather(pipe(far_reader, writer), pipe(reader, far_writer))

    async def with_relayed_clusters(self, head, content):
        """GKE's reply names a cluster's address and authority, which become a relay's."""
        if b'"clusterCaCertificate"' not in content:
            return head + content
        found = json.loads(content)
        for cluster in found.get("clusters", [found]):
            authority = cluster.get("masterAuth", {}).get("clusterCaCertificate")
            if authority and (host := cluster.get("endpoint")):
                relay = await self.open(host, authority)
                content = content.replace(f'"{host}"'.encode(), f'"{relay}"'.encode())
                content = content.replace(authority.encode(), self.authority.encode())
        head = without_headers(head, b"content-length")
        return with_header(head, b"Content-Length: %d" % len(content)) + content

    async def is_quiet(self):
        pid, count = self.pid, len(self.held)
        if not (pid and all(answered.is_set() for _, answered, _ in self.held)):
            return False
        if (before := sleep_of(pid)) is None or has_child(pid):
            return False
        for _ in range(SETTLING_TURNS):
            await asyncio.sleep(0)
        return len(self.held) == count and sleep_of(pid) == before

    async def keep_step(self):
        while await self.has_held.wait():
            await asyncio.sleep(0.002)
            if await self.is_quiet():
                wave, self.held = self.held, []
                self.has_held.clear()
                self.waves.append([call for call, _, _ in wave])
                for _, _, released in wave:
                    released.set()


def with_google_at(sandbox, host):
    """Another client of the sandbox, with a home and a kubeconfig of its own."""
    client = copy.copy(sandbox)
    home = Path(tempfile.mkdtemp(dir=sandbox.folder))
    (home / "sandbox").mkdir()
    (home / "sandbox" / "running.lock").symlink_to(sandbox.state / "running.lock")
    endpoints = sandbox.endpoints
    endpoints["google"] = endpoints["google"].replace(urlsplit(endpoints["google"]).netloc, host)
    (home / "sandbox" / "endpoints.json").write_text(json.dumps(endpoints))
    client.env = sandbox.env | {"SLIPWAY_HOME": str(home), "KUBECONFIG": str(home / "kubeconfig")}
    return client


class Counter(Lockstep):
    """`with Counter(sandbox) as count: assert count("workload", "list").trips <= 3`.

    Finding the cluster at GKE is the first round trip. A tally prints as its requests.
    """

    def __init__(self, sandbox):
        super().__init__()
        google = urlsplit(sandbox.endpoints["google"]).netloc
        self.client = with_google_at(sandbox, self.before(google))

    def __call__(self, *words, **options):
        return self.count(self.client, *words, **options)
