"""The packages for Arm64 Linux, with their client under QEMU and the oldest C library allowed."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from harness.cli import BIN, eventually
from harness.index import Index, uv_settings, wheel
from harness.packages import (
    environment_of,
    files_that_name_the_builder,
    notices_in,
    packaged_in,
    run,
)
from harness.peers import qemu_for_arm64
from harness.sandbox import Sandbox, running
from harness.scripted import Shipment

pytestmark = pytest.mark.exhaustive

BUILD = Path(os.environ.get("SLIPWAY_ARM64_BUILD", BIN.parent / "arm64"))
X86_64, ARM64 = 62, 183


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    assert (BUILD / "bin" / "slipway").exists(), "run `make build-arm64` first"
    return packaged_in(tmp_path_factory.mktemp("clone"), "--arm64", BUILD) / "build" / "arm64"


@pytest.fixture(scope="module")
def unpacked(packages, tmp_path_factory):
    folder = tmp_path_factory.mktemp("some one")
    run("tar", "-xzf", packages / "slipway-linux-aarch64.tar.gz", "-C", folder)
    return folder / "slipway"


def on_arm(user, prefix):
    sysroot = environment_of("tools/arm64-compiler.yml") / "aarch64-conda-linux-gnu" / "sysroot"
    user.program = [qemu_for_arm64(), prefix / "bin" / "slipway"]
    user.env["QEMU_LD_PREFIX"] = str(sysroot)
    return user


def test_all_is_for_arm_but_the_controller_and_has_its_notice(unpacked):
    machines = {}
    for file in filter(Path.is_file, unpacked.rglob("*")):
        if (content := file.read_bytes()).startswith(b"\x7fELF"):
            machines.setdefault("controller" in file.parts, set()).add(content[18])
    assert machines == {False: {ARM64}, True: {X86_64}}
    assert files_that_name_the_builder(unpacked) == []
    named = notices_in(unpacked).keys()
    assert {"libarchive", "libcurl", "simdjson", "cpp-httplib", "musl", "uv"} <= named
    assert not {"lzo", "go", "k8s.io/client-go"} & named


def test_pip_installs_the_wheel_for_arm_alone(packages, slipway, tmp_path):
    (file,) = packages.glob("slipway-*.whl")
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--only-binary=:all:", file]
    with pytest.raises(AssertionError, match="not a supported wheel"):
        run(*pip, "--target", tmp_path / "x86")
    assert file.name.endswith("-manylinux_2_28_aarch64.whl")
    run(*pip, "--target", tmp_path / "arm", "--platform=manylinux_2_28_aarch64")
    assert slipway("version").stdout == on_arm(slipway, tmp_path / "arm")("version").stdout
    assert os.access(tmp_path / "arm/libexec/slipway/controller/slipway", os.X_OK)


def test_it_says_that_it_has_no_sandbox(unpacked, slipway):
    on_arm(slipway, unpacked)
    names = [command["name"] for command in slipway.json("--help")]
    assert "workload create" in names
    assert not any(name.startswith("sandbox") for name in names)
    assert "only on x86-64 Linux" in slipway("sandbox", "up", expect=1).stderr
    place = ("--project", "local", "--zone", "us-east5-a")
    assert "only on x86-64 Linux" in slipway.error("cluster", "list", *place)


def test_its_own_uv_installs_packages_for_the_nodes(unpacked, slipway, serve, tmp_path):
    # This kernel cannot start a program for Arm, so a script in uv's place asks QEMU to.
    prefix = shutil.copytree(unpacked, tmp_path / "prefix", copy_function=os.link)
    uv = Path("libexec/slipway/uv")
    (prefix / uv).unlink()
    # A real system has libgcc_s, which the compiler's copy of the C library comes without.
    qemu = [qemu_for_arm64(), "-E", f"LD_LIBRARY_PATH={unpacked / uv.parent}", unpacked / uv]
    (prefix / uv).write_text(f'#!/bin/sh\nexec {shlex.join(map(str, qemu))} "$@"\n')
    (prefix / uv).chmod(0o755)
    on_arm(slipway, prefix).env |= uv_settings(slipway.folder, Index(serve, wheel("dep")))
    with Shipment(slipway, serve) as shipment:
        (shipment.folder / "r.txt").write_text("dep")
        flags = (f"--requirements={shipment.folder}/r.txt", "--python-version=3.12")
        assert "Installed 1 package" in slipway(*shipment.words, *flags).stderr


def test_it_runs_a_job_in_the_sandbox_with_supervisor_and_controller(unpacked, tmp_path):
    lacking = tmp_path / "lacking"
    shutil.copytree(unpacked, lacking, ignore=shutil.ignore_patterns("controller", "share", "uv"))
    with running(Sandbox(tmp_path)) as native:
        native("sandbox", "up")
        # As on a Mac, there is nothing to make the controller's image of.
        arm = on_arm(Sandbox(tmp_path), lacking)
        said = arm("cluster", "create", "--tpu-type", "v5p-16", "--spot", timeout=600).stderr
        assert "no program for x86-64 Linux" in said
        assert "push an image" not in said
        assert arm.json("cluster", "describe")["controller"]["state"] == "absent"

        on_arm(arm, unpacked)("cluster", "update", timeout=600)
        eventually(lambda: arm.json("cluster", "describe")["controller"]["state"] == "up")

        (tmp_path / "code").mkdir()
        script = 'echo "attempt $SLIPWAY_RESTARTS é"; [ "$SLIPWAY_RESTARTS" = 1 ] || exit 42'
        (tmp_path / "code" / "main.sh").write_text(script)
        arm.submit("job", "sh main.sh", "--script-dir", tmp_path / "code", "--max-restarts", 1)
        arm("workload", "wait", "job", timeout=600)
        log = arm("workload", "logs", "job").stdout
        assert "attempt 1 starts in place" in log
        assert "attempt 1 é" in log

        def endings():
            return [attempt["ending"] for attempt in arm.json("ops", "get", "job")["attempts"]]

        eventually(lambda: endings() == ["Failed", "Succeeded"])
        assert (
            arm.json("ops", "get", "job")["attempts"]
            == native.json("ops", "get", "job")["attempts"]
        )

        arm.submit("idle", "sleep 600")
        arm.await_workload("idle", status="Running")
        arm("workload", "cp", tmp_path / "code", "idle:/tmp/code")
        assert arm("workload", "exec", "idle", "--", "cat", "/tmp/code/main.sh").stdout == script
        arm("workload", "cp", "idle:/tmp/code", tmp_path / "back")
        assert (tmp_path / "back" / "main.sh").read_text() == script
