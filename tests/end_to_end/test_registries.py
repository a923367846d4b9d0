"""What is asked of a registry, what is uploaded, and who sees a login.

With no project, nothing is mirrored: each scripted registry is reached by its own name.
"""

import ctypes
import json
import os
import random
import struct
import time
from contextlib import contextmanager

import pytest

from harness.cli import eventually
from harness.registry import Registry, basic
from harness.server import script

DRY_RUN = "--dry-run"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src" / "train.py").write_text("print(1)")
    return tmp_path / "src"


@pytest.fixture
def ship(shared_sandbox, folder, tmp_path):
    def run(base, target, *flags, how=shared_sandbox):
        words = ["workload", "create", "--tpu-type=v5p-16", "--command=true"]
        words += ["--workload", f"w{time.monotonic_ns()}"]
        words += ["--script-dir", folder, "--context", shared_sandbox.context]
        words += ["--base-docker-image", base, "--image-repository", f"{target.host}/mine"]
        env = {
            "SLIPWAY_PROJECT": None,
            "CLOUDSDK_AUTH_ACCESS_TOKEN": "for-google-only",
            "DOCKER_CONFIG": str(tmp_path),
            "PATH": f"{tmp_path}:/usr/bin:/bin",
        }
        return how(*words, *flags, env=env)

    return run


def docker_config(tmp_path, **settings):
    (tmp_path / "config.json").write_text(json.dumps(settings))


def auth(login):
    return {"auth": basic(login).removeprefix("Basic ")}


def let_settle(folder):
    """A file is read again until its file system's clock has moved on."""
    newest = max(path.lstat().st_ctime_ns for path in folder.rglob("*"))
    eventually(lambda: time.time_ns() - newest > (1e8 if newest % 10**9 else 4e9))


@contextmanager
def files_opened_in(folder):
    libc, in_open, names = ctypes.CDLL(None), 0x20, set()
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as watch:
        assert libc.inotify_add_watch(watch.fileno(), bytes(folder), in_open) >= 0
        yield names
        events = watch.read(1 << 16) or b""
    while events:
        _, mask, _, size = struct.unpack_from("iIII", events)
        if mask == in_open:
            names.add(events[16 : 16 + size].rstrip(b"\0").decode())
        events = events[16 + size :]


def test_only_what_changed_is_read_and_uploaded(demo, ship, serve, folder):
    registry = Registry(serve)
    base = registry.add_base()
    (folder / "weights").write_bytes(random.randbytes(3_000_000))
    let_settle(folder)

    def submit():
        registry.requests.clear()
        with files_opened_in(folder) as opened:
            ship(base, registry)
        return opened, sum(map(len, registry.uploads()))

    opened, uploaded = submit()
    assert opened == {"train.py", "weights"}
    assert uploaded > 3_000_000
    assert submit() == (set(), 0)
    assert {request.method for request in registry.requests} == {"GET", "HEAD"}

    before = (folder / "train.py").stat()
    (folder / "train.py").write_text("print(2)")
    os.utime(folder / "train.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    opened, uploaded = submit()
    assert opened == {"train.py"}
    assert 0 < uploaded < 2000

    (folder / "weights").touch()
    opened, uploaded = submit()
    assert "weights" in opened
    assert uploaded == 0


def test_neither_a_broken_cache_nor_a_cleaned_registry_stops_a_push(demo, ship, serve, folder):
    registry = Registry(serve)
    let_settle(folder)
    ship(registry.add_base(), registry)
    pushed = dict(registry.blobs)

    registry.blobs, registry.manifests = {}, {}
    ship(registry.add_base(), registry)
    assert registry.blobs == pushed

    caches = list((demo.state.parent / "cache" / "layers").iterdir())
    assert {json.loads(cache.read_text())["version"] for cache in caches} == {3}
    for broken in ('{"version": 99}', '{"version": 3, "layers": [7'):
        for cache in caches:
            cache.write_text(broken)
        assert "push the image" not in ship(registry.add_base(), registry, DRY_RUN).stdout


@pytest.mark.parametrize("mounts", [True, False])
def test_a_base_is_mounted_where_the_registry_allows(demo, ship, serve, mounts):
    registry, layer = Registry(serve), random.randbytes(1000)
    registry.mounts = mounts
    ship(registry.add_base(layer), registry)
    assert (layer in registry.uploads()) != mounts


def test_each_registry_sees_its_own_login_and_no_other(demo, ship, serve, tmp_path):
    source, target = Registry(serve, "ann:for-source"), Registry(serve, "bob:for-target")
    auths = {f"https://{source.host}/v1/": auth(source.login), target.host: auth(target.login)}
    docker_config(tmp_path, auths=auths | {"gcr.io": auth("eve:elsewhere")})
    layer = random.randbytes(9_000_000)
    shown = ship(source.add_base(layer), target, "--verbose").stderr

    assert layer in target.uploads()
    assert source.logins_seen() == {basic(source.login)}
    assert target.logins_seen() == {basic(target.login)}
    assert auth(source.login)["auth"] not in shown
    assert not any("for-google-only" in str(r.headers) for r in source.requests + target.requests)


def test_a_login_stays_away_from_another_hosts_token_service(ship, shared_sandbox, serve, tmp_path):
    registry, stranger = Registry(serve, "ann:secret"), Registry(serve, "x:y")
    registry.challenge = stranger.challenge
    docker_config(tmp_path, auths={registry.host: auth(registry.login)})
    error = ship(registry.add_base(), registry, DRY_RUN, how=shared_sandbox.error)
    assert f"is not sent to http://{stranger.host}" in error
    assert stranger.requests
    assert not stranger.logins_seen()


@pytest.mark.parametrize(
    "way", ["credHelpers", "credsStore", "identitytoken", "basic", "helper-token"]
)
def test_dockers_ways_to_keep_a_login(ship, serve, tmp_path, way):
    registry = Registry(serve, "ann:secret")
    user, secret = ("<token>", "ann:secret") if way == "helper-token" else ("ann", "secret")
    reply = json.dumps({"Username": user, "Secret": secret})
    asked = f'[ "$1 $(cat)" = "get {registry.host}" ]'
    script(tmp_path / "docker-credential-mine", f"{asked} && echo '{reply}'")
    settings = {
        "credHelpers": {"credHelpers": {registry.host: "mine"}, "credsStore": "other"},
        "credsStore": {"credsStore": "mine", "auths": {registry.host: {}}},
        "helper-token": {"credsStore": "mine"},
        "identitytoken": {"auths": {registry.host: {"identitytoken": "ann:secret"}}},
        "basic": {"auths": {registry.host: {"username": "ann", "password": "secret"}}},
    }
    docker_config(tmp_path, **settings[way])
    if way == "basic":
        registry.challenge = 'Basic realm="registry"'
    assert "push the image" in ship(registry.add_base(), registry, DRY_RUN).stdout
    assert not any("/uploads/" in request.path for request in registry.requests)


def test_a_missing_helper_costs_only_private_images(ship, shared_sandbox, serve, tmp_path):
    public, private = Registry(serve), Registry(serve, "ann:secret")
    docker_config(tmp_path, credsStore="gone")
    assert "docker-credential-gone" in ship(public.add_base(), public, DRY_RUN).stderr
    error = ship(private.add_base(), public, DRY_RUN, how=shared_sandbox.error)
    assert "HTTP 401, with no login" in error
    assert f"docker login {private.host}" in error


def test_a_refused_push_is_found_before_any_file_is_read(demo, ship, serve, folder):
    registry = Registry(serve)
    registry.accepts_uploads = False
    with files_opened_in(folder) as opened:
        error = ship(registry.add_base(), registry, how=demo.error)
    assert "you may only read" in error
    assert not opened
    assert demo.json("workload", "list") == []


@pytest.mark.parametrize("platform", [{"architecture": "arm64"}, {"os": "windows"}])
def test_a_base_for_other_machines_is_refused(ship, shared_sandbox, serve, platform):
    registry = Registry(serve)
    error = ship(registry.add_base(**platform), registry, DRY_RUN, how=shared_sandbox.error)
    assert "they are linux/amd64" in error
