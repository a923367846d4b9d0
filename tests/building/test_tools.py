"""The scripts that build slipway, with stand-ins for the slow programs that they run."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.cli import ROOT, eventually
from harness.packages import WITH_ENV, run

CHATTY_GO = 'echo "go: downloading k8s.io/api v0.1.0" >&2\n'
GO_ERROR = 'echo "go: k8s.io/api@v0.1.0: no route to host" >&2; exit 1\n'


def stand_in(file, script):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"#!/bin/sh\n{script}")
    file.chmod(0o755)


def finish(*words, **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(words, text=True, timeout=300, **streams, **options)


@pytest.fixture
def build(tmp_path):
    """Runs tools/build.py. Each argument is the script of a program that it starts."""
    python = run(WITH_ENV, "--python", "tools/uv.txt", "sh", "-c", "command -v python").split()[-1]

    def with_scripts(go="", cmake="", sandbox=""):
        stand_in(tmp_path / "bin" / "go", go)
        stand_in(tmp_path / "bin" / "cmake", cmake)
        stand_in(tmp_path / "out" / "bin" / "slipway-sandbox", sandbox)
        words = [python, ROOT / "tools" / "build.py", "--parts", "demo", "out", "slipway"]
        return finish(*words, cwd=tmp_path, env={"PATH": f"{tmp_path / 'bin'}:{os.defpath}"})

    return with_scripts


def test_the_parts_are_fetched_quietly_while_the_client_compiles(build, tmp_path):
    compiler = 'case "$*" in *slipway) until [ -e fetched ]; do sleep 0.05; done; esac'
    result = build(go=CHATTY_GO, cmake=compiler, sandbox='echo "Building Kueue"; touch fetched')
    assert result.returncode == 0, result.stdout
    assert "Building Kueue" in result.stdout
    assert "downloading" not in result.stdout
    assert run(tmp_path / "out/libexec/slipway/uv", "--version").startswith("uv ")


def test_what_go_refuses_is_shown_and_fails_the_build(build):
    result = build(go=CHATTY_GO + GO_ERROR)
    assert result.returncode == 1
    assert "no route to host" in result.stdout
    assert "downloading" not in result.stdout


def test_a_compiler_error_ends_what_runs_beside_it(build, tmp_path):
    compiler = "until [ -s pid ]; do sleep 0.05; done; echo 'a.cpp:1: error'; exit 1"
    result = build(go="sleep 600 & echo $! >pid; wait", cmake=compiler)
    assert (result.returncode, "a.cpp:1: error" in result.stdout) == (1, True)
    command_line = Path("/proc", (tmp_path / "pid").read_text().strip(), "cmdline")
    eventually(lambda: b"sleep" not in finish("cat", command_line).stdout.encode())


@pytest.mark.parametrize("fails", [False, True])
def test_the_sandbox_fetches_its_parts_quietly_but_shows_errors(slipway, tmp_path, fails):
    stand_in(tmp_path / "parts" / "go", CHATTY_GO + GO_ERROR * fails)
    stand_in(tmp_path / "parts" / "kubectl", "echo 'kind: List'")
    stand_in(tmp_path / "bin" / "micromamba", f'mkdir -p "$5" && cp -r {tmp_path}/parts "$5/bin"')
    env = {"PATH": f"{tmp_path / 'bin'}:{os.defpath}", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    said = slipway("sandbox", "fetch", env=env, expect=int(fails)).stderr
    assert "Building Kueue" in said
    assert "downloading" not in said
    assert ("no route to host" in said, "go exited with code 1" in said) == (fails, fails)


def machine(folder, uname):
    """The environment of a system with only programs that macOS has, and a stand-in for conda."""
    programs = folder / "bin"
    stand_in(programs / "uname", f'[ "$1" = -s ] && echo {uname.split()[0]} || echo {uname}')
    stand_in(programs / "micromamba", f'echo "$8" >>{folder}/installed; sleep 0.3; mkdir -p "$6"')
    usual = "bash cat cut dirname head make mkdir perl rm sed shasum sleep touch true"
    for name in usual.split():
        (programs / name).symlink_to(shutil.which(name, path=os.defpath))
    return {"PATH": str(programs), "HOME": str(folder)}


def test_a_mac_installs_its_own_toolchain_once_without_flock_or_sha256sum(tmp_path):
    env = machine(tmp_path, "Darwin arm64")
    at_once = [subprocess.Popen([WITH_ENV, "true"], env=env) for _ in range(3)]
    assert [process.wait() for process in at_once] == [0, 0, 0]
    assert (tmp_path / "installed").read_text() == f"{ROOT / 'tools' / 'macos.yml'}\n"
    digest = run("sha256sum", ROOT / "tools" / "macos.yml")[:12]
    assert (tmp_path / f".cache/slipway/dev/toolchain-{digest}/.complete").exists()


def test_a_mac_builds_the_client_and_is_told_what_needs_linux(tmp_path):
    make = {"env": machine(tmp_path, "Darwin arm64"), "cwd": ROOT}
    assert "tools/build.py macos build\n" in run("make", "--dry-run", "build", **make)
    for target in ("demo", "package", "package-x86_64", "test"):
        result = finish("make", "--dry-run", target, **make)
        assert result.returncode != 0
        assert "needs x86-64 Linux" in result.stdout
        assert "build.py" not in result.stdout


def test_linux_on_arm_is_told_where_its_package_is_made(tmp_path):
    result = finish(WITH_ENV, "true", env=machine(tmp_path, "Linux aarch64"))
    assert (result.returncode, "run `make package` on x86-64 Linux" in result.stdout) == (1, True)
    assert not (tmp_path / "installed").exists()


def test_the_demo_is_optimised_only_if_that_is_done_already(tmp_path):
    make = ["make", "--dry-run", "--file", ROOT / "Makefile", "demo"]
    assert "--parts demo build/demo slipway" in run(*make, cwd=tmp_path, env={"PATH": os.defpath})
    stand_in(tmp_path / "build" / "bin" / "slipway", "")
    assert "--parts release build slipway" in run(*make, cwd=tmp_path, env={"PATH": os.defpath})
