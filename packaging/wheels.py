"""A staged prefix as a wheel.

The programs are the wheel's scripts, so `slipway` starts without Python. The rest is its data,
which pip puts in the same prefix.
"""

import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LICENCES = ("LICENSE", "NOTICES")


def platform_tag(binaries: Iterable[Path], machine: str) -> str:
    """Names the newest C library of which any of them needs a symbol."""
    needs = (re.findall(rb"\0GLIBC_2\.(\d+)", file.read_bytes()) for file in binaries)
    return f"manylinux_2_{max(int(minor) for found in needs for minor in found)}_{machine}"


def headers(fields: list[tuple[str, str]]) -> str:
    return "".join(f"{name}: {value}\n" for name, value in fields)


def metadata(version: str) -> str:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    return headers(
        [
            ("Metadata-Version", "2.4"),
            ("Name", project["name"]),
            ("Version", version),
            ("Summary", project["description"]),
            ("Requires-Python", project["requires-python"]),
            ("License-Expression", project["license"]),
            *(("License-File", name) for name in LICENCES),
            *(("Classifier", classifier) for classifier in project["classifiers"]),
        ]
    )


def make(prefix: Path, version: str, machine: str, scratch: Path) -> Path:
    tree = scratch / "wheel"
    data, info = tree / f"slipway-{version}.data", tree / f"slipway-{version}.dist-info"
    scripts = data / "scripts"
    shutil.copytree(prefix / "bin", scripts, ignore=shutil.ignore_patterns("xpk"))
    for name in ("libexec", "share"):
        shutil.copytree(prefix / name, data / "data" / name)

    # There being no links, `xpk` is the script too. pip turns this first line into its own Python.
    script = (scripts / "xpk.py").read_text()
    (scripts / "xpk.py").write_text(re.sub("^#!.*", "#!python", script))
    shutil.copy(scripts / "xpk.py", scripts / "xpk")

    (info / "licenses").mkdir(parents=True)
    for name in LICENCES:
        shutil.copy(prefix / "share/doc/slipway" / name, info / "licenses")
    (info / "METADATA").write_text(metadata(version))
    libraries = filter(Path.is_file, prefix.glob("libexec/slipway/*"))
    tag = platform_tag([*scripts.iterdir(), *libraries], machine)
    fields = [("Wheel-Version", "1.0"), ("Root-Is-Purelib", "false"), ("Tag", f"py3-none-{tag}")]
    (info / "WHEEL").write_text(headers(fields))

    pack = [sys.executable, "-m", "wheel", "pack", str(tree), "--dest-dir", str(scratch)]
    subprocess.run(pack, check=True, stdout=subprocess.DEVNULL)
    (wheel,) = scratch.glob("*.whl")
    return wheel
