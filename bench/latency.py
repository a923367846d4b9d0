"""Times `workload create` and `workload list` over a slow link.

Relays add the latency in front of the sandbox's Google APIs and its API server. The bare requests
are fixed here: what any client that is given a cluster's name must send, which is one call to GKE
to find it and one to the cluster.
"""

import asyncio
import http.client
import json
import tempfile
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

from against_xpk import JOB_SETS, SUBMIT, WORKLOADS, BareClient, measure, stand_workloads

from harness.cli import eventually
from harness.peers import live_xpk, manifests_in, xpk_dry_run
from harness.sandbox import Sandbox, running

ROUND_TRIP = 0.05
MOST_RATIO = 2
CLUSTER = "/container/v1beta1/projects/local/locations/us-east5/clusters/demo"


class SlowLink:
    """Relays that hold all bytes for half a round trip, and a new connection for a whole one."""

    def __init__(self):
        self.round_trip = 0.0
        self.loop = asyncio.new_event_loop()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    async def carry(self, reader, writer, rewrite):
        def deliver(data):
            if not data:
                writer.close()
            elif not writer.is_closing():
                writer.write(rewrite(data))

        while True:
            try:
                data = await reader.read(1 << 20)
            except ConnectionError:
                data = b""
            self.loop.call_later(self.round_trip / 2, deliver, data)
            if not data:
                return

    def relay(self, address, rewrite=bytes):
        async def connect(reader, writer):
            await asyncio.sleep(self.round_trip)
            far_reader, far_writer = await asyncio.open_connection(*address.split(":"))
            await asyncio.gather(
                self.carry(reader, far_writer, bytes), self.carry(far_reader, writer, rewrite)
            )

        start = asyncio.start_server(connect, "127.0.0.1", 0)
        server = asyncio.run_coroutine_threadsafe(start, self.loop).result()
        return f"127.0.0.1:{server.sockets[0].getsockname()[1]}"


def put_behind(link, sandbox):
    """Leads every client through the link, and gives the address of Google's APIs."""
    cluster = BareClient(sandbox).host
    slow_cluster = link.relay(cluster)
    assert len(slow_cluster) == len(cluster), "a reply's length must stay as it is"
    google = urlsplit(sandbox.endpoints["google"]).netloc
    slow_google = link.relay(
        google, lambda reply: reply.replace(cluster.encode(), slow_cluster.encode())
    )
    for path, old, new in [
        (sandbox.state / "endpoints.json", google, slow_google),
        (Path(sandbox.env["KUBECONFIG"]), cluster, slow_cluster),
    ]:
        path.write_text(path.read_text().replace(old, new))
    return slow_google


def compare(sandbox, folder):
    direct = BareClient(sandbox)
    link = SlowLink()
    google = put_behind(link, sandbox)
    slow = BareClient(sandbox)
    xpk = live_xpk(sandbox, folder / "xpk")
    (manifest,) = manifests_in(xpk_dry_run(*SUBMIT, "--cluster=c", resources="map[v5p-16:4]"))

    def bare(*request):
        connection = http.client.HTTPConnection(google)
        connection.request("GET", CLUSTER, headers=slow.headers)
        assert json.load(connection.getresponse())["name"] == "demo"
        connection.close()
        slow(*request)

    def remove_timed():
        direct("DELETE", JOB_SETS + "/timed")
        eventually(lambda: b"jobset-timed" not in direct("GET", WORKLOADS))
        time.sleep(0.2)

    contests = {
        "create": (SUBMIT, ("POST", JOB_SETS, json.dumps(manifest)), remove_timed),
        "list": (["workload", "list"], ("GET", WORKLOADS), lambda: None),
    }
    print(f"At {ROUND_TRIP * 1e3:.0f} ms   slipway       xpk     bare  slipway/bare")
    for name, (words, request, afterwards) in contests.items():
        link.round_trip = ROUND_TRIP
        times = measure(
            {
                "slipway": lambda words=words: sandbox(*words),
                "xpk": lambda words=words: xpk(*words),
                "bare": lambda request=request: bare(*request),
            },
            afterwards,
        )
        ratio = times["slipway"] / times["bare"]
        verdict = "met" if ratio <= MOST_RATIO else "MISSED"
        milliseconds = " ".join(f"{seconds * 1e3:6.0f} ms" for seconds in times.values())
        print(f"{name:8} {milliseconds} {ratio:11.2f}x   {MOST_RATIO}x {verdict}")
    link.round_trip = 0


def main():
    with tempfile.TemporaryDirectory() as folder, running(Sandbox(folder)) as sandbox:
        stand_workloads(sandbox)
        compare(sandbox, Path(folder))


if __name__ == "__main__":
    main()
