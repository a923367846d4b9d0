"""--script-dir, checked with crane and with the Docker library that xpk uses."""

import io
import json
import os
import subprocess
import tarfile
from hashlib import sha256

import pytest
from docker.utils.build import exclude_paths

IGNORE = ["# secrets", ".env", "**/*.pyc", "data", "!data/small", "logs/*", "/build/"]
FILES = [
    "train.py",
    ".env",
    "a/b/c.pyc",
    "a/b/naïve name.txt",
    "data/huge",
    "data/small/keep",
    "logs/1",
    "build/x",
    "a/build/x",
    "long/" + "n" * 200,
]


def make_tree(folder, newline="\n", encoding="utf-8"):
    for name in FILES:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    (folder / "run.sh").write_text("#!/bin/sh\npwd; cat link\n")
    (folder / "run.sh").chmod(0o700)
    (folder / "link").symlink_to("train.py")
    rules = "\n".join([*IGNORE, ".dockerignore"])
    (folder / ".dockerignore").write_text(rules, newline=newline, encoding=encoding)
    return folder


@pytest.fixture
def crane(demo, tmp_path):
    host = demo.endpoints["registry"].split("/")[2]
    login = {"username": "oauth2accesstoken", "password": demo.endpoints["token"]}
    (tmp_path / "config.json").write_text(json.dumps({"auths": {host: login}}))

    def run(*words):
        words = [str(word).replace("gcr.io", host) for word in words]
        env = demo.env | {"DOCKER_CONFIG": str(tmp_path)}
        return subprocess.check_output([demo.parts / "crane", *words], env=env)

    return run


def files_of(crane, image):
    with tarfile.open(fileobj=io.BytesIO(crane("export", image, "-"))) as tar:
        return {member.name for member in tar if not member.isdir()}


def plan_for(demo, folder):
    words = ["workload", "create", "--workload=w", "--tpu-type=v5p-16", "--command=true"]
    return demo.json(*words, "--script-dir", folder, "--dry-run")["steps"]


def test_a_folder_becomes_a_valid_image_with_what_docker_would_keep(demo, crane, tmp_path):
    folder = make_tree(tmp_path / "src")
    image = demo.submit("ship", "./run.sh", "--script-dir", folder)["image"]
    assert image.startswith("gcr.io/local/tester-runner@sha256:")
    assert crane("validate", "--remote", image).startswith(b"PASS")

    kept = exclude_paths(folder, [*IGNORE[1:], ".dockerignore"]) - {".dockerignore"}
    assert files_of(crane, image) == {f"app/{n}" for n in kept if not (folder / n).is_dir()}
    assert "app/data/small/keep" in files_of(crane, image)
    assert "/app\ntrain.py" in demo("workload", "logs", "ship", "--follow").stdout
    assert [step["action"] for step in plan_for(demo, folder)] == ["create"]


def test_the_digest_depends_only_on_what_is_shipped(demo, tmp_path):
    def digest(folder):
        return plan_for(demo, folder)[-1]["object"]["spec"]

    clean = make_tree(tmp_path / "clean")
    other = make_tree(tmp_path / "windows", newline="\r\n", encoding="utf-8-sig")
    os.utime(other / "train.py", (1, 1))
    (other / "train.py").chmod(0o600)
    (other / ".env").write_text("another secret")
    assert digest(other) == digest(clean)
    (other / "train.py").write_text("changed")
    assert digest(other) != digest(clean)


def test_a_real_base_behind_an_index_keeps_its_layers(demo, crane, tmp_path):
    with tarfile.open(tmp_path / "base.tar", "w") as tar:
        tar.addfile(tarfile.TarInfo("from-base"))
    base = "gcr.io/local/base"
    crane("append", "--oci-empty-base", "-f", tmp_path / "base.tar", "-t", f"{base}:bare")
    crane("mutate", f"{base}:bare", "--set-platform", "linux/amd64", "-t", f"{base}:amd64")
    crane("index", "append", "-m", f"{base}:amd64", "-t", f"{base}:all")
    (tmp_path / "src").mkdir()
    (tmp_path / "src" / "mine").touch()

    flags = ["--script-dir", tmp_path / "src", "--base-docker-image", f"{base}:all"]
    image = demo.submit("based", "true", *flags, "--image-repository", "gcr.io/local/team")["image"]
    assert crane("validate", "--remote", image).startswith(b"PASS")
    assert files_of(crane, image) == {"from-base", "app/mine"}


def test_a_missing_ready_image_is_refused(demo):
    words = ["workload", "create", "--workload=w", "--tpu-type=v5p-16", "--command=true"]
    assert "was not found" in demo.error(*words, "--docker-image", "gcr.io/local/nothing:1")


def test_a_base_from_elsewhere_is_copied_and_never_sees_the_google_token(demo, serve, tmp_path):
    """With no project, nothing is mirrored: these two registries are reached by their own names."""

    def describe(content):
        return {"digest": "sha256:" + sha256(content).hexdigest(), "size": len(content)}

    layer, config = os.urandom(9_000_000), b'{"architecture": "amd64"}'
    blobs = {describe(content)["digest"]: content for content in (layer, config)}

    def public_registry(request):
        if request.path == "/token":
            return {"token": "anonymous"}
        if request.headers["Authorization"] != "Bearer anonymous":
            return 401, b"", {"WWW-Authenticate": f'Bearer realm="{source.url}token",service="s"'}
        manifest = {"config": describe(config), "layers": [describe(layer)]}
        return blobs.get(request.path.split("/")[-1], manifest)

    def empty_registry(request):
        replies = {"HEAD": (404, b""), "POST": (202, b"", {"Location": "/upload?id=1"})}
        return replies.get(request.method, (201, b""))

    source, target = serve(public_registry), serve(empty_registry)
    flags = ["--script-dir", tmp_path, "--context", demo.context]
    flags += [
        "--base-docker-image",
        f"{source.host}/base",
        "--image-repository",
        f"{target.host}/mine",
    ]
    env = {"SLIPWAY_PROJECT": None, "CLOUDSDK_AUTH_ACCESS_TOKEN": "for-google-only"}
    demo.submit("copied", "true", *flags, env=env)

    uploads = {r.query["digest"]: r.body for r in target.requests if r.path == "/upload"}
    assert all(describe(body)["digest"] == digest for digest, body in uploads.items())
    assert describe(layer)["digest"] in uploads
    shown = {r.headers["Authorization"] for r in source.requests + target.requests}
    assert shown == {None, "Bearer anonymous"}
