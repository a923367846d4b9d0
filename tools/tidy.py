#!/usr/bin/env python
"""Runs clang-tidy on the given C++ files, or on all, skipping those known to pass.

A pass is remembered under a hash of the file, the project headers that it reaches, the checks,
the build settings and the toolchain, so the memory is valid in any checkout.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "lint"
TOOLCHAIN = Path(os.environ["SLIPWAY_TOOLCHAIN"])
PASSES = Path(os.environ["SLIPWAY_DEV_CACHE"]) / "tidy"
PRECOMPILED = BUILD / "prelude.pch"
CLANG_FLAGS = [
    f"--sysroot={TOOLCHAIN}/x86_64-conda-linux-gnu/sysroot",
    "-Wreserved-identifier",
    "-Wno-missing-designated-field-initializers",
    # GCC refuses what is deprecated in our code; clang would also refuse it in RapidCheck's.
    "-Wno-deprecated-declarations",
]


def reached_files(file: Path, folders: list[Path], seen: set[Path]) -> set[Path]:
    if file not in seen:
        seen.add(file)
        for name in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE):
            for folder in [file.parent, *folders]:
                if (folder / name).exists():
                    reached_files((folder / name).resolve(), folders, seen)
    return seen


def fingerprint(file: Path, command: str) -> str:
    folders = [Path(folder) for folder in re.findall(r" -I(\S+)", command)]
    digest = hashlib.sha256(command.replace(str(ROOT), "").encode())
    for part in [ROOT / ".clang-tidy", *sorted(reached_files(file, folders, set()))]:
        digest.update(part.read_bytes())
    return digest.hexdigest()


def precompile() -> None:
    """Parsing the libraries' headers would otherwise be most of each file's time."""
    as_the_lint_preset = ["-std=c++23", "-D_GLIBCXX_ASSERTIONS", "-DFMT_SHARED"]
    subprocess.run(
        [
            "clang++-22",
            "--target=x86_64-conda-linux-gnu",
            f"--gcc-toolchain={TOOLCHAIN}",
            f"-isystem{TOOLCHAIN}/include",
            *as_the_lint_preset,
            *CLANG_FLAGS,
            "-fpch-instantiate-templates",
            str(ROOT / "tools" / "tidy_prelude.hpp"),
            f"-o{PRECOMPILED}",
        ],
        check=True,
    )


def check(file: Path, command: str) -> bool:
    remembered = PASSES / fingerprint(file, command)
    if remembered.exists():
        return True
    extra = [*CLANG_FLAGS, "-include-pch", str(PRECOMPILED)]
    result = subprocess.run(
        ["clang-tidy", "--quiet", f"-p={BUILD}", *(f"--extra-arg={e}" for e in extra), str(file)],
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
        return False
    remembered.touch()
    return True


def main() -> int:
    subprocess.run(["cmake", "--preset", "lint"], cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    commands = {Path(entry["file"]): entry["command"] for entry in entries}
    files = [Path(name).resolve() for name in sys.argv[1:] if name.endswith(".cpp")] or [*commands]
    PASSES.mkdir(parents=True, exist_ok=True)
    precompile()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = list(pool.map(lambda file: check(file, commands[file]), files))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} files are clean")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
