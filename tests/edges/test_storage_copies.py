"""`storage cp` against a scripted Cloud Storage, whose replies break off, lie or have odd names."""

import base64
import json
import random
import threading
from urllib.parse import unquote

import google_crc32c
import pytest

from harness.cli import eventually
from harness.server import HANG_UP, google_error

MIB = 1 << 20
LARGE = random.Random(1).randbytes(17 * MIB)


def crc(content):
    return base64.b64encode(google_crc32c.Checksum(content).digest()).decode()


class Bucket:
    """`trouble` may answer a request in its place."""

    def __init__(self, slipway, serve):
        self.objects, self.received, self.trouble = {}, b"", lambda _: None
        self.server = serve(lambda request: self.trouble(request) or self.answer(request))
        slipway.env |= {
            "CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE": self.server.url,
            "CLOUDSDK_AUTH_ACCESS_TOKEN": "token",
            "SLIPWAY_PROJECT": "p",
        }

    def describe(self, name):
        content = self.objects[name]
        return {"name": name, "size": str(len(content)), "generation": "1", "crc32c": crc(content)}

    def answer(self, request):
        if request.method == "POST":
            self.wanted, self.received = request.json, b""
            return 200, b"", {"Location": f"{self.server.url.rstrip('/')}/on?upload_id=the-secret"}
        if request.method == "PUT":
            return self.take_piece(request)
        name = unquote(request.path.partition("/o/")[2])
        if not name:
            prefix = request.query.get("prefix", "")
            return {"items": [self.describe(it) for it in self.objects if it.startswith(prefix)]}
        if name not in self.objects:
            return google_error(404, "NOT_FOUND", "No such object")
        if request.query.get("alt") != "media":
            return self.describe(name)
        if "Range" not in request.headers:
            return self.objects[name]
        first, last = map(int, request.headers["Range"].removeprefix("bytes=").split("-"))
        return 206, self.objects[name][first : last + 1]

    def take_piece(self, request):
        span, total = request.headers["Content-Range"].removeprefix("bytes ").split("/")
        assert span == "*" or int(span.partition("-")[0]) == len(self.received)
        self.received += request.body
        if len(self.received) < int(total):
            return 308, b"", {"Range": f"bytes=0-{len(self.received) - 1}"} if self.received else {}
        assert crc(self.received) == self.wanted["crc32c"]
        self.objects[self.wanted["name"]] = self.received
        return self.describe(self.wanted["name"])


@pytest.fixture
def bucket(slipway, serve):
    return Bucket(slipway, serve)


@pytest.fixture
def here(slipway):
    return slipway.folder / "user"


def files_in(folder):
    found = (it for it in folder.rglob("*") if it.is_file())
    return {str(it.relative_to(folder)): it.read_bytes() for it in found}


def test_no_name_and_no_link_leads_a_download_out_of_its_folder(slipway, bucket, here):
    (here / "outside").mkdir()
    (here / "outside" / "kept").write_bytes(b"kept")
    (here / "out" / "folder").mkdir(parents=True)
    (here / "out" / "way").symlink_to(here / "outside")
    (here / "out" / "file").symlink_to(here / "outside" / "kept")
    bad = ("../up", "a/../../up", f"{here}/outside/kept", "way/kept", "folder", "x" * 300)
    bucket.objects = {f"top/{name}": b"new" for name in (*bad, "file", "a/50% ?\n#")}
    copied = slipway.json("storage", "cp", "gs://bucket/top", "out", expect=1)
    assert (copied["files"], len(copied["skipped"])) == (2, len(bad))
    wanted = {"outside/kept": b"kept", "out/file": b"new", "out/a/50% ?\n#": b"new"}
    assert files_in(here) == wanted


def test_a_killed_download_keeps_the_old_file_and_resumes(slipway, bucket, here):
    bucket.objects["model"] = LARGE
    (here / "model").write_bytes(b"old")
    released = threading.Event()

    def stall(request):
        if request.headers.get("Range", "").startswith(f"bytes={16 * MIB}-"):
            released.wait()

    bucket.trouble = stall
    with slipway.start("storage", "cp", "gs://bucket/model", ".") as process:
        try:
            eventually(lambda: any(it.stat().st_size == 16 * MIB for it in here.iterdir()))
        finally:
            process.kill()
            released.set()
    assert (here / "model").read_bytes() == b"old"
    assert slipway.json("storage", "cp", "gs://bucket/model", ".")["bytes"] == MIB
    assert files_in(here) == {"model": LARGE}
    again = slipway.json("storage", "cp", "gs://bucket/model", ".")
    assert (again["files"], again["unchanged"], again["bytes"]) == (0, 1, 0)


def test_the_start_of_an_object_that_has_changed_is_dropped(slipway, bucket, here):
    bucket.objects["model"] = LARGE[::-1]
    denied = google_error(403, "PERMISSION_DENIED", "no more")
    bucket.trouble = lambda it: (
        it.headers.get("Range", "").startswith(f"bytes={16 * MIB}") and denied
    )
    slipway.error("storage", "cp", "gs://bucket/model", ".")
    (partial,) = here.iterdir()
    partial.write_bytes(LARGE[::-1][: 8 * MIB])
    bucket.objects["model"], bucket.trouble = LARGE, lambda _: None
    slipway("storage", "cp", "gs://bucket/model", ".")
    assert files_in(here) == {"model": LARGE}


def test_damaged_bytes_never_get_the_files_name(slipway, bucket, here):
    bucket.objects["note"] = b"right"
    bucket.trouble = lambda request: request.query.get("alt") == "media" and b"wrong"
    assert "another checksum" in slipway.error("storage", "cp", "gs://bucket/note", ".")
    assert files_in(here) == {}


def test_an_object_that_is_stored_as_gzip_comes_as_it_is_stored(slipway, bucket, here):
    packed = base64.b64decode("H4sIAAAAAAAAA0sEAEO+t+gBAAAA")
    bucket.objects["log"] = packed
    reply = (200, packed, {"Content-Encoding": "gzip"})
    bucket.trouble = lambda it: (
        it.query.get("alt") and "gzip" in it.headers["Accept-Encoding"] and reply
    )
    slipway("storage", "cp", "gs://bucket/log", ".")
    assert files_in(here) == {"log": packed}


def test_an_upload_goes_on_from_what_google_has_kept(slipway, bucket, here):
    (here / "model").write_bytes(LARGE)
    endings = [HANG_UP, google_error(403, "PERMISSION_DENIED", "no more")]

    def keep_a_part(request):
        if request.method != "PUT" or not request.body or not endings:
            return None
        bucket.received += request.body[: 4 * MIB]
        return endings.pop(0)

    bucket.trouble = keep_a_part
    slipway.error("storage", "cp", "model", "gs://bucket/a/")
    assert bucket.objects == {}
    result = slipway("storage", "cp", "model", "gs://bucket/a/", "--verbose", "-o", "json")
    assert json.loads(result.stdout)["bytes"] == 9 * MIB
    assert bucket.objects == {"a/model": LARGE}
    assert "the-secret" not in result.stderr
    assert not any(
        "Authorization" in it.headers for it in bucket.server.requests if it.method == "PUT"
    )
    assert files_in(slipway.folder / "slipway") == {}


@pytest.mark.parametrize(
    ("words", "says"),
    [
        ("storage cp a b", "one is in a storage"),
        ("storage cp a:/ b:/", "one is in a storage"),
        ("storage cp data:/a", "two paths"),
        ("storage cp missing data:/", "no such file"),
        ("storage cp data:/../a .", "it has .."),
        ("storage cp gs://bucket/a . --queue q", "needs no pod"),
        ("storage ls", "no storage is named"),
        ("storage ls a/b", "no storage is named"),
        ("ops artifacts train -d ../a", "it has .."),
        ("ops artifacts train --list --path-to a", "exclude each other"),
        ("workload create --device-type cpu --command x --workload a --generate-name b", "exclude"),
        ("workload create --device-type cpu --command x --workload a --idempotency-key=", "empty"),
        ("workload create --device-type cpu --command x --workload a --after=", "empty"),
        ("workload wait a --timeout 40x", "not a duration"),
        ("workload list --label a/b/c", "a key and a value"),
    ],
)
def test_words_that_make_no_sense(slipway, bucket, words, says):
    assert says in slipway.error(*words.split(), "--cluster=c", expect=2)


def test_a_job_with_no_chips_is_not_called_a_slice(slipway):
    words = ("workload", "create", "--workload=w", "--device-type=cpu", "--docker-image=x")
    reason = slipway.offline_steps(*words, "--command=true")[-1]["reason"]
    assert reason.startswith("1 pod with no chips at ")
