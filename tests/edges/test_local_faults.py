"""This machine lets slipway down: a full disk, a damaged file, a closed pipe, Ctrl-C."""

import base64
import contextlib
import itertools
import json
import os
import signal
import subprocess
import threading
from http.client import HTTPConnection
from pathlib import Path

import pytest

from harness.cli import eventually
from harness.scripted import PLACE, Gke, is_a_change
from harness.server import HANG_UP, Identity

LIST = ("cluster", "list", "--project=p")
DAMAGE = [b"", b"\0" * 64, b'{"version": 1, "tok', b"[]", b'{"version": 99}', b"[" * 100_000]


@contextlib.contextmanager
def under_shell(slipway, line):
    """Runs slipway as the "$@" of that line."""
    program = slipway.program
    slipway.program = ["/bin/sh", "-c", line, "sh", *program]
    try:
        yield
    finally:
        slipway.program = program


def full_disk(slipway):
    """No file can grow by a byte. Pipes are not affected."""
    return under_shell(slipway, 'ulimit -f 0; exec "$@"')


def files_of(slipway):
    found = [path for path in slipway.folder.rglob("*") if path.is_file()]
    return {path: path.read_bytes() for path in found if path.suffix != ".lock"}


@pytest.fixture
def login(slipway, serve, gke):
    server = serve(lambda _: {"access_token": "fresh", "expires_in": 3600})
    file = slipway.folder / "credentials.json"
    file.write_text(json.dumps({"type": "authorized_user", "token_uri": server.url}))
    slipway.env |= {"GOOGLE_APPLICATION_CREDENTIALS": str(file), "CLOUDSDK_AUTH_ACCESS_TOKEN": None}
    return server


@pytest.fixture
def reachable(slipway, serve, gke, tmp_path):
    """Gives the cluster an API server, so that `cluster use` works."""
    identity = Identity(tmp_path, "cluster")
    authority = base64.b64encode(identity.certificate.encode()).decode()
    gke.cluster["endpoint"] = serve(lambda _: {}, identity=identity).host
    gke.cluster["masterAuth"] = {"clusterCaCertificate": authority}


def cache(slipway, name):
    return list((Path(slipway.env["SLIPWAY_HOME"]) / "cache" / name).glob("*"))


def test_a_full_disk_leaves_the_settings_and_the_kubeconfig_as_they_were(slipway, reachable):
    slipway("config", "set", "zone", "us-east5-a")
    Path(slipway.env["KUBECONFIG"]).write_text("current-context: mine\n")
    before = files_of(slipway)
    with full_disk(slipway):
        assert "config.json" in slipway.error("config", "set", "zone", "us-west4-a")
        assert "kubeconfig" in slipway.error("cluster", "use", *PLACE)
    assert files_of(slipway) == before
    slipway("cluster", "use", *PLACE)


def test_a_full_disk_costs_only_the_cache_of_tokens(slipway, login):
    before = files_of(slipway)
    with full_disk(slipway):
        slipway(*Gke.DELETE)
    assert len(login.requests) == 1
    assert files_of(slipway) == before


def test_a_full_disk_stops_a_submission_before_anything_is_made(slipway, shipment):
    slipway.env["TMPDIR"] = str(slipway.folder)
    before = files_of(slipway)
    with full_disk(slipway):
        assert "set TMPDIR" in slipway.error(*shipment.words)
        assert files_of(slipway) == before
        ready = ("--docker-image=x", "--output-manifest-file=w.yaml")
        assert "cannot write w.yaml" in slipway.error(*shipment.words[:6], *ready)
        assert "set TMPDIR" in slipway.error("inspector", "--context=scripted")
    assert not any(map(is_a_change, shipment.cluster.requests))


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_output_that_cannot_be_written_is_a_failure(slipway, gke, redirection):
    with under_shell(slipway, f'exec "$@" {redirection}'):
        for words in (("version",), ("devices", "-o", "json"), LIST):
            assert "cannot write the output" in slipway(*words, expect=1).stderr


def test_a_damaged_token_is_replaced(slipway, login, gke):
    slipway(*LIST)
    (file,) = cache(slipway, "tokens")
    good = json.loads(file.read_text())
    edits = [{"token": "a\nb"}, {"token": 7}, {"expiry": "soon"}]
    for count, damage in enumerate(DAMAGE + [json.dumps(good | e).encode() for e in edits], 2):
        file.write_bytes(damage)
        slipway(*LIST)
        assert len(login.requests) == count
    file.unlink()
    file.mkdir()
    slipway(*LIST)
    assert {r.headers["Authorization"] for r in gke.server.requests} == {"Bearer fresh"}


def test_a_damaged_cache_of_layers_never_changes_the_image(slipway, shipment):
    def submit():
        shipment.cluster.objects[4:] = []
        slipway(*shipment.words)
        return [f for f in cache(slipway, "layers") if "diff_id" in f.read_text()]

    # A file is not trusted until its file system's clock has moved on.
    (file,) = eventually(submit)
    good = json.loads(file.read_text())
    edits = [{"size": 1}, {"diff_id": "sha256:" + "0" * 64}, {"digest": "a b"}]
    edited = [good | {"layers": [good["layers"][0] | edit]} for edit in edits]
    for damage in DAMAGE + [json.dumps(each).encode() for each in edited]:
        file.write_bytes(damage)
        assert submit() == [file]
        assert len(shipment.images()) == 1


@pytest.mark.parametrize("name", ["slipway/config/config.json", "kubeconfig"])
def test_a_damaged_file_that_is_no_cache_is_named_and_left_alone(slipway, reachable, name):
    slipway("cluster", "use", *PLACE)
    file = slipway.folder / name
    for damage in DAMAGE if name != "kubeconfig" else [b"[]", b"a: [b", b"clusters: 7"]:
        file.write_bytes(damage)
        assert str(file) in slipway.error("cluster", "use", *PLACE)
        assert file.read_bytes() == damage


@contextlib.contextmanager
def pipe(read=True):
    reader, writer = os.pipe()
    with open(reader, "rb", buffering=0) as reading, open(writer, "wb", buffering=0) as writing:
        if not read:
            reading.close()
        yield reading, writing


def fill(writer):
    os.set_blocking(writer.fileno(), False)
    return sum(iter(lambda: writer.write(b" " * 4096), None))


def test_a_reader_that_has_gone_ends_a_listing_quietly(slipway, shipment):
    slipway(*shipment.words)
    workloads = ("workload", "list", "--context=scripted")
    with pipe(read=False) as (_, closed):
        for words in (("--help",), ("devices",), workloads, (*workloads, "--watch")):
            assert slipway(*words, stdout=closed).stderr == ""


def test_a_submission_goes_through_with_nobody_listening(slipway, shipment):
    with pipe(read=False) as (_, closed):
        slipway(*shipment.words, "--verbose", stdout=closed, stderr=closed)
    assert shipment.cluster.named("JobSet") == ["w"]
    shipment.reset()
    with under_shell(slipway, 'exec "$@" <&- 2>&-'):
        slipway(*shipment.words, "--verbose")
    assert shipment.cluster.named("JobSet") == ["w"]


def test_a_slow_reader_of_a_non_blocking_pipe_gets_everything(slipway):
    with pipe() as (reader, writer):
        fill(writer)
        with slipway.start("devices", "-o", "json", stdout=writer) as process:
            writer.close()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(1)
            assert json.loads(reader.read()) == slipway.json("devices")


def test_ctrl_c_ends_a_command_whose_reader_has_stopped(slipway, gke):
    with pipe() as (_, writer):
        fill(writer)
        os.set_blocking(writer.fileno(), True)
        with slipway.start(*LIST, "--verbose", stderr=writer) as process:
            try:
                eventually(lambda: gke.server.requests)
                process.send_signal(signal.SIGINT)
                assert process.wait(60) == 130
            finally:
                process.kill()


def interrupt_at(shipment, position):
    """Presses Ctrl-C once that many requests have taken effect. Returns what it said, if it did."""
    count, started, others = itertools.count(), threading.Event(), set(threading.enumerate())

    def fault(_, reply):
        number = next(count)
        if number < position:
            return reply
        started.wait()
        if number == position:
            process.send_signal(signal.SIGINT)
        process.wait()
        return HANG_UP

    shipment.fault = fault
    with shipment.slipway.start(*shipment.words) as process:
        started.set()
        said = process.communicate(timeout=120)[1]
    shipment.fault = lambda _, reply: reply
    # Requests that were on their way take effect too. Connections are accepted in order.
    for server in (shipment.cluster, shipment.registry):
        with contextlib.closing(HTTPConnection(server.host)) as last:
            last.request("GET", "/v2/base/manifests/latest/")
            last.getresponse().read()
    for handler in set(threading.enumerate()) - others:
        handler.join()
    assert process.returncode in (0, 130), said
    return said if process.returncode == 130 else None


@pytest.mark.exhaustive
def test_ctrl_c_at_each_request_of_a_submission_is_truthful_and_resumes(slipway, shipment):
    slipway.env["TMPDIR"] = str(slipway.folder / "temporary")
    os.mkdir(slipway.env["TMPDIR"])
    endings = set()
    for position in itertools.count():
        shipment.reset()
        shipment.cluster.requests.clear()
        said = interrupt_at(shipment, position)
        if said is None:
            break
        is_untouched = "Nothing was changed" in said
        endings.add(is_untouched)
        assert os.listdir(slipway.env["TMPDIR"]) == []
        if is_untouched:
            assert not any(map(is_a_change, shipment.cluster.requests))
            assert shipment.images() == []
            continue
        assert "run the same command again" in said
        if not shipment.cluster.named("JobSet"):
            slipway(*shipment.words)
        assert (shipment.cluster.named("JobSet"), len(shipment.images())) == (["w"], 1)
    assert endings == {True, False}


def test_ctrl_c_at_a_question_changes_nothing(slipway, gke):
    with slipway.start(*Gke.DELETE[:-1], stdin=subprocess.PIPE) as process:
        said = ""
        while not said.endswith("(y/N) "):
            said += (letter := process.stderr.read(1))
            assert letter, said
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert "Nothing was changed" in process.stderr.read()
    assert {request.method for request in gke.server.requests} == {"GET"}
