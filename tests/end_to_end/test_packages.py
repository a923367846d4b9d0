"""slipway as docs/install.md installs it, with the checkout and its build environment hidden."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

import notices
from harness.cli import CACHE_HOME, ROOT, Slipway
from harness.index import Index, offline_uv, real_wheels, uv_settings, wheel
from harness.manual import DOCS, blocks, quick_start
from harness.packages import WITH_ENV, files_that_name_the_builder, notices_in, packaged_in, run
from harness.peers import conda_prefix
from harness.sandbox import Sandbox, running
from harness.scripted import Shipment
from harness.server import Identity

INSTALL = blocks((DOCS / "install.md").read_text(), "sh")[0].splitlines()
WAYS = dict(zip(["tarball", "wheel", "git"], INSTALL, strict=True))
C_LIBRARY = re.compile(r"(ld-linux.*|lib(c|m|dl|pthread|rt|resolv|util))\.so")


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """Stands for a clone in which `make package` has run."""
    return packaged_in(tmp_path_factory.mktemp("clone"))


@pytest.fixture(scope="module")
def unpacked(clone, tmp_path_factory):
    home = tmp_path_factory.mktemp("some one")
    run("bash", "-c", WAYS["tarball"], cwd=clone, env={"HOME": home, "PATH": os.defpath})
    return home / ".local"


@pytest.fixture(scope="module")
def bwrap(tmp_path_factory):
    return Sandbox(tmp_path_factory.mktemp("asks")).parts / "bwrap"


def hiding_the_build(bwrap, *kept):
    hidden = [ROOT, CACHE_HOME / "slipway" / "dev", CACHE_HOME / "slipway" / "go"]
    mounts = [word for folder in hidden if folder.exists() for word in ("--tmpfs", folder)]
    mounts += [word for folder in kept for word in ("--bind", folder, folder)]
    return [bwrap, "--dev-bind", "/", "/", *mounts]


def programs_but_cloud_tools(folder):
    folder.mkdir()
    for program in Path("/usr/bin").iterdir():
        if not re.search("gcloud|gsutil|kubectl|docker|podman", program.name):
            (folder / program.name).symlink_to(program)
    return folder


def test_the_quick_starts_day_runs_from_the_tarball_alone(unpacked, bwrap, serve, tmp_path):
    stand_in = {"humanize/__init__.py": "intcomma = '{:,}'.format\n"}
    index = Index(serve, wheel("humanize", files=stand_in))
    path = f"{unpacked / 'bin'}:{programs_but_cloud_tools(tmp_path / 'programs')}"
    user = Slipway(tmp_path, PATH=path, **uv_settings(tmp_path, index))
    user.state, home = tmp_path / "slipway" / "sandbox", tmp_path / "user"
    (home / ".gitconfig").write_text("[user]\nname = Ann\nemail = ann@example.com\n")
    day, clean_up = quick_start().split("slipway storage delete")

    def type_in(script, folder):
        shell = ["timeout", "600", "bash", "-euc", script]
        return run(*hiding_the_build(bwrap), *shell, env=user.env, cwd=folder)

    with running(user):
        story = type_in(day, home)
        record = user.json("ops", "get", "train")
        type_in(f"slipway storage delete{clean_up}", home / "hello")
    assert "done    install slipway's controller" in story
    assert not re.search("warning: slipway's controller(?! is down, and starts)", story)
    assert "not-a-real-token" not in story + json.dumps(record)
    in_order = [
        r"^train: .*FileNotFoundError.*numbrs\.txt.*workload rerun",
        r"^report: Queued.*train",
        r"host 3 counted 125,500$",
        r"^500500$",
        r"CHIP_HOURS.*^default +train +\w+ +v5p-16 ",
    ]
    assert re.search(".*".join(in_order), story, re.M | re.S), story
    for rank in range(4):
        assert f"host {rank} has a token of 16 characters\n" in story
        result = home / "hello" / "results" / f"host-{rank}.txt"
        assert int(result.read_text()) == sum(range(rank + 1, 1001, 4))
    commit = run("git", "rev-parse", "HEAD", cwd=home / "hello").strip()
    assert (record["git_commit"], record["git_clean"]) == (commit, True)
    assert [rerun["files"] for rerun in record["reruns"]] == [["train.py"]]
    assert user.json("sandbox", "status")["resources"] == []
    assert "being stopped" not in story, "the workers of a run that is kept alive have ended"


def on_a_bare_machine(bwrap, prefix, *mounts):
    """The command that runs slipway where there is nothing else but the C library."""
    loaded = re.findall(r"(/.*) \(0x", run("ldd", prefix / "bin" / "slipway"))
    others = [file for file in loaded if not Path(file).resolve().is_relative_to(prefix)]
    assert all(C_LIBRARY.match(Path(file).name) for file in others), others
    binds = [word for file in others for word in ("--ro-bind", file, file)]
    root = ["--unshare-user", "--proc", "/proc", "--dev", "/dev", "--ro-bind", prefix, "/moved"]
    return [bwrap, *root, *binds, *mounts, "/moved/bin/slipway"]


def check_against_gke(bwrap, prefix, serve, folder, store="/etc/ssl/certs/ca-certificates.crt"):
    identity = Identity(folder, "public")
    kubernetes = serve(lambda _: {}, identity=identity)
    endpoint = {"dnsEndpointConfig": {"endpoint": kubernetes.host, "allowExternalTraffic": True}}
    cluster = {"name": "c", "controlPlaneEndpointsConfig": endpoint}
    google = serve(lambda _: cluster, identity=identity)
    user = Slipway(
        folder,
        CLOUDSDK_API_ENDPOINT_OVERRIDES_CONTAINER=google.url,
        CLOUDSDK_AUTH_ACCESS_TOKEN="a-token",
    )
    words = ["workload", "list", "--project", "p", "--zone", "us-east5-a", "--cluster", "c"]

    stranger = Identity(folder, "stranger")
    user.program = on_a_bare_machine(bwrap, prefix, "--ro-bind", stranger.certificate_file, store)
    assert "certificate" in user.error(*words)
    assert google.requests == []
    user.program = on_a_bare_machine(bwrap, prefix, "--ro-bind", identity.certificate_file, store)
    assert user.json(*words) == []
    assert kubernetes.requests


@pytest.mark.parametrize(
    "store",
    [
        "/etc/ssl/certs/ca-certificates.crt",
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
        "/etc/ssl/ca-bundle.pem",
    ],
    ids=["debian", "fedora", "suse"],
)
def test_gke_needs_only_the_c_library_and_the_systems_certificates(
    unpacked, bwrap, serve, tmp_path, store
):
    check_against_gke(bwrap, unpacked, serve, tmp_path, store)


def test_the_package_brings_its_own_uv(unpacked, slipway, serve):
    slipway.program = [unpacked / "bin" / "slipway"]
    slipway.env |= uv_settings(slipway.folder, Index(serve, wheel("dep")))
    with Shipment(slipway, serve) as shipment:
        (shipment.folder / "r.txt").write_text("dep")
        flags = (f"--requirements={shipment.folder}/r.txt", "--python-version=3.12")
        assert "Installed 1 package" in slipway(*shipment.words, *flags).stderr


def test_no_file_names_a_folder_of_the_builders(unpacked):
    assert files_that_name_the_builder(unpacked) == []


def test_all_that_is_bundled_has_its_notice(unpacked):
    documents = unpacked / "share" / "doc" / "slipway"
    assert "Apache License" in (documents / "LICENSE").read_text()
    texts = notices_in(unpacked)
    built_in = run(WITH_ENV, "go", "version", "-m", unpacked / "bin" / "slipway-node")
    modules = re.findall(r"^\tdep\t(\S+)", built_in, re.M)
    assert "k8s.io/client-go" in modules
    others = ["cli11", "nlohmann_json", "cpp-httplib", "libcurl", "openssl", "libstdcxx", "go"]
    in_the_supervisor = ["musl", "libcxx", "libcxxabi", "libunwind", "zig"]
    for name in [*modules, *others, *in_the_supervisor, "uv"]:
        assert re.search("copyright|apache license", texts[name], re.I), name
    assert not {"gtest", "rapidcheck", "cmake"} & texts.keys()


@pytest.mark.exhaustive
def test_the_man_page_and_the_completions_are_installed(unpacked, slipway):
    groff = conda_prefix("groff", "groff") / "bin" / "groff"
    page = unpacked / "share" / "man" / "man1" / "slipway.1"
    assert run(groff, "-man", "-ww", "-z", "-Tutf8", page) == ""
    text = "".join(run(groff, "-man", "-Tutf8", "-P-cbou", page).split())
    for command in slipway.json("--help"):
        for part in [*command["examples"], *(flag["help"] for flag in command["flags"])]:
            assert "".join(part.split()) in text
    installed = [file.read_text() for file in unpacked.glob("share/*/*/*slipway*") if file != page]
    scripts = [slipway("completion", shell).stdout for shell in ("bash", "zsh", "fish")]
    assert sorted(installed) == sorted(scripts)


@pytest.mark.exhaustive
def test_a_licence_is_fetched_again_if_condas_cache_was_cleaned(tmp_path, monkeypatch):
    (package,) = notices.owners({notices.TOOLCHAIN / "include" / "httplib.h"})
    monkeypatch.setenv("CONDA_PKGS_DIRS", str(tmp_path / "empty"))
    cleaned = package | {"extracted_package_dir": str(tmp_path / "gone")}
    assert "Permission is hereby granted" in notices.conda_notice(cleaned).text
    assert list(tmp_path.glob("empty/**/info/licenses"))


def pip_install(way, python, prefix, folder, **variables):
    run(python, "-m", "venv", "--system-site-packages", prefix)
    env = os.environ | {"PATH": f"{prefix / 'bin'}:{os.environ['PATH']}"} | variables
    run("bash", "-c", WAYS[way], cwd=folder, env=env)


@pytest.mark.exhaustive
def test_the_wheel_gives_every_name_and_can_be_removed(clone, bwrap, serve, tmp_path, slipway):
    prefix = tmp_path / "venv"
    pip_install("wheel", sys.executable, prefix, clone)
    version = slipway("version").stdout
    programs = prefix / "bin"
    assert run(programs / "slipway", "version") == version
    assert (programs / "slipway").read_bytes().startswith(b"\x7fELF")
    for xpk in ([programs / "xpk"], [programs / "python", programs / "xpk.py"]):
        # Only under that name does this command have the flag.
        assert "--sandbox-kubeconfig" in run(*xpk, "info", "--help")
    assert f"Version: {version.split()[1]}\n" in run(programs / "pip", "show", "slipway")
    check_against_gke(bwrap, prefix, serve, tmp_path)
    run(programs / "pip", "uninstall", "--yes", "slipway")
    assert [*prefix.rglob("*slipway*"), *prefix.rglob("xpk*")] == []


@pytest.fixture(scope="module")
def own_python():
    """A user's own Python, which owes nothing to the toolchain."""
    return conda_prefix("plain-python-3.13", "python=3.13", "pip")


def install_from_git(python, prefix, folder):
    """From a commit of the working tree, whose compiled files ccache already holds."""
    names = run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(lambda name: (ROOT / name).exists(), names.splitlines()):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    author = ["-c", "user.name=tester", "-c", "user.email=tester@example.com"]
    for words in (["init"], ["add", "."], [*author, "commit", "-m", "The working tree"]):
        run("git", *words, cwd=folder)
    log = folder / "ccache.log"
    pip_install("git", python, prefix, folder, CCACHE_STATSLOG=str(log))
    results = log.read_text().splitlines()
    assert results.count("cache_miss") < 10 < results.count("local_storage_hit")
    shutil.rmtree(folder)


@pytest.mark.exhaustive
@pytest.mark.parametrize("way", WAYS)
def test_the_demo_runs_however_slipway_was_installed(
    way, request, own_python, bwrap, serve, tmp_path
):
    python, prefix = own_python / "bin" / "python", tmp_path / "venv"
    if way == "tarball":
        prefix = request.getfixturevalue("unpacked")
    elif way == "wheel":
        pip_install(way, python, prefix, request.getfixturevalue("clone"))
    else:
        install_from_git(python, prefix, tmp_path / "repository")
    check_against_gke(bwrap, prefix, serve, tmp_path)

    user = Slipway(tmp_path, PATH=f"{python.parent}:/usr/bin:/bin", SLIPWAY_BIN=prefix / "bin")
    demo = prefix / "share" / "doc" / "slipway" / "examples" / "demo.sh"
    wheels = real_wheels(ROOT / "examples" / "jax-train" / "requirements.txt", "3.13")
    user.env |= offline_uv(tmp_path, wheels)
    story = run(*hiding_the_build(bwrap, own_python, wheels), demo, env=user.env, cwd=tmp_path)
    assert "All 160 weights agree" in story
    assert "slipway: attempt 1 starts in place" in story, "the supervisor ran"
    attempts = r"^0 .* Failed +code +worker 1 of slice 0.*\n1 \(in place\) .* Preempted"
    assert re.search(attempts, story, re.M), "the controller kept the ledger"
