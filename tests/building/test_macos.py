"""The preset `macos`, as far as Linux can take it. Nothing that is built here is run.

zig brings Clang and libc++ of the version in tools/macos.yml, and Apple's headers and list of
symbols. The libraries are conda-forge's builds for Apple's chips.
"""

import os
import re
import struct
from pathlib import Path

import pytest
import yaml

from harness.cli import BIN, ROOT
from harness.packages import WITH_ENV, environment_of, run
from harness.peers import conda_prefix

pytestmark = [pytest.mark.exhaustive, pytest.mark.timeout(3600)]

TOOLCHAIN = Path(os.environ["SLIPWAY_TOOLCHAIN"])
WANTED = yaml.safe_load((ROOT / "tools" / "macos.yml").read_text())["dependencies"]
# Linux's builds stand in for the programs, and for what is only headers.
FROM_LINUX = re.compile(r"clangxx|cmake|ninja|ccache|python|pip|nlohmann_json")


@pytest.fixture(scope="module")
def zig(tmp_path_factory):
    """A folder with `clang++`, `ar` and `ranlib`."""
    folder, program = tmp_path_factory.mktemp("zig"), environment_of("tools/zig.yml") / "bin/zig"
    cache = Path(os.environ["SLIPWAY_DEV_CACHE"], "zig")
    words = {"clang++": "c++ -target aarch64-macos.13.3 -g0", "ar": "ar", "ranlib": "ranlib"}
    for name, command in words.items():
        caches = f"ZIG_GLOBAL_CACHE_DIR='{cache}' ZIG_LOCAL_CACHE_DIR='{folder}'"
        (folder / name).write_text(f"#!/bin/sh\n{caches} exec '{program}' {command} \"$@\"\n")
        (folder / name).chmod(0o755)
    return folder


def test_the_stand_in_is_the_macs_clang_and_has_nothing_of_linux(zig, tmp_path):
    (clang,) = (it for it in WANTED if it.startswith("clangxx="))
    assert f"clang version {clang.removeprefix('clangxx=')}." in run(zig / "clang++", "--version")
    (tmp_path / "a.cpp").write_text("#include <unistd.h>\nint f(int* a) { return pipe2(a, 0); }")
    with pytest.raises(AssertionError, match="undeclared identifier 'pipe2'"):
        run(zig / "clang++", "-c", "a.cpp", cwd=tmp_path)


def borrowed_packages(folder):
    """CMake's settings for nlohmann/json and crc32c, with the headers of their builds for Linux."""
    crc32c = environment_of("tools/crc32c.yml")
    (folder / "include").mkdir(parents=True)
    (folder / "include" / "nlohmann").symlink_to(TOOLCHAIN / "include" / "nlohmann")
    (folder / "include" / "crc32c").symlink_to(crc32c / "include" / "crc32c")
    for package, target in {"nlohmann_json": "nlohmann_json", "Crc32c": "crc32c"}.items():
        (folder / f"{package}Config.cmake").write_text(
            f"add_library({package}::{target} INTERFACE IMPORTED)\n"
            f"target_include_directories({package}::{target} INTERFACE {folder}/include)\n"
        )
    (folder / "crc32c.cpp").write_text(
        "#include <crc32c/crc32c.h>\n"
        "uint32_t crc32c::Extend(uint32_t, const uint8_t*, size_t) { __builtin_trap(); }\n"
    )
    return {
        "nlohmann_json_DIR": folder,
        "Crc32c_DIR": folder,
        "JSON_INCLUDE_DIR": folder / "include",
    }


def test_the_client_compiles_and_links_for_apples_chips(zig, tmp_path):
    wanted = [it for it in WANTED if not FROM_LINUX.match(it)]
    name = "macos-" + re.sub(r"\W+", "-", " ".join(wanted))
    libraries = conda_prefix(name, *wanted, CONDA_SUBDIR="osx-arm64", CONDA_OVERRIDE_OSX="13.3")
    borrowed, build = tmp_path / "borrowed", tmp_path / "build"
    settings = borrowed_packages(borrowed) | {
        "CMAKE_SYSTEM_NAME": "Darwin",
        "CMAKE_SYSTEM_PROCESSOR": "arm64",
        "CMAKE_OSX_SYSROOT": "",
        "CMAKE_CXX_COMPILER": zig / "clang++",
        "CMAKE_CXX_COMPILER_LAUNCHER": "",
        "CMAKE_AR": zig / "ar",
        "CMAKE_RANLIB": zig / "ranlib",
        "CMAKE_INSTALL_NAME_TOOL": "false",
        "CMAKE_MAKE_PROGRAM": TOOLCHAIN / "bin" / "ninja",
        "CMAKE_CXX_FLAGS_RELEASE": "-O0 -fno-sanitize=undefined",
        "CMAKE_DISABLE_PRECOMPILE_HEADERS": "ON",
        "CMAKE_PREFIX_PATH": libraries,
        "CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH": "OFF",
        "CMAKE_FIND_USE_CMAKE_SYSTEM_PATH": "OFF",
        "CMAKE_EXE_LINKER_FLAGS": borrowed / "crc32c.o",
        "SLIPWAY_SUPERVISORS": BIN,
    }
    run(zig / "clang++", "-Iinclude", "-c", "crc32c.cpp", cwd=borrowed)
    flags = [f"-D{name}={value}" for name, value in settings.items()]
    run(WITH_ENV, "cmake", "--preset", "macos", "-B", build, *flags, cwd=ROOT)
    run(
        WITH_ENV, "cmake", "--build", build, "--parallel", len(os.sched_getaffinity(0)), "--", "-k0"
    )

    program = (build / "bin" / "slipway").read_bytes()
    mach_o_64, arm64 = 0xFEEDFACF, 0x0100000C
    assert struct.unpack_from("<II", program) == (mach_o_64, arm64)
    for name in ("slipway-supervisor", "slipway-supervisor-arm64"):
        before, supervisor, after = program.partition((BIN / name).read_bytes())
        assert supervisor, f"{name} is not in it"
        program = before + after
    assert b"/proc/self" not in program
