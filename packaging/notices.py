"""The licences of all that is bundled or compiled in, found from what the build really used."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
TOOLCHAIN = Path(os.environ["SLIPWAY_TOOLCHAIN"])
PREAMBLE = """\
slipway's own code is under the Apache License 2.0, in LICENSE. Its packages also hold the work
below, each under its own licence. The shared libraries are conda-forge's builds, with only the path
of their installation changed. They are separate files in libexec/slipway, and may be replaced.
"""

type Package = dict[str, Any]


@dataclass(frozen=True, order=True)
class Notice:
    title: str
    source: str
    text: str


def notice(title: str, source: str, files: list[Path]) -> Notice:
    texts = [file.read_text(errors="replace").rstrip() for file in sorted(files) if file.is_file()]
    if not texts:
        raise SystemExit(f"cannot package {title}: its licence was not found")
    return Notice(title, source, "\n\n".join(texts))


def included_headers(build: Path, prefix: Path) -> set[Path]:
    """Those of that environment's libraries, some of which are nothing but headers."""
    log = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    shipped = (entry for entry in log.split("\n\n") if "_tests.dir/" not in entry.partition(":")[0])
    header = re.compile(re.escape(f"{prefix}/include/") + ".*")
    return set(map(Path, {path for entry in shipped for path in header.findall(entry)}))


def packages_in(prefix: Path) -> list[Package]:
    records = prefix.glob("conda-meta/*.json")
    return [json.loads(file.read_text()) | {"prefix": prefix} for file in records]


def owners(files: set[Path], prefix: Path = TOOLCHAIN) -> list[Package]:
    names = {os.path.relpath(file, prefix) for file in files}
    found = [package for package in packages_in(prefix) if names & set(package["files"])]
    if stray := names.difference(*(package["files"] for package in found)):
        raise SystemExit(f"cannot package {min(stray)}: no package of {prefix} owns it")
    return found


def info_of(package: Package) -> Path:
    """conda installs no licences, but keeps them in its own cache, which may have been cleaned."""
    info = Path(package["extracted_package_dir"], "info")
    if (info / "about.json").exists():
        return info
    conda = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), "conda")
    with tempfile.TemporaryDirectory() as folder:
        prefix = Path(folder, "again")
        create = [conda, "create", "--quiet", "--yes", "--no-deps", "--prefix", str(prefix)]
        subprocess.run([*create, package["url"]], check=True, stdout=subprocess.DEVNULL)
        (again,) = packages_in(prefix)
    return Path(again["extracted_package_dir"], "info")


def conda_notice(package: Package) -> Notice:
    info = info_of(package)
    installed = [
        package["prefix"] / name for name in package["files"] if name.startswith("share/licenses/")
    ]
    return notice(
        "{name} {version} ({license})".format_map(package),
        json.loads((info / "about.json").read_text())["home"],
        list(info.glob("licenses/**/*")) or installed,
    )


def licence_files(folder: Path) -> list[Path]:
    is_licence = re.compile("LICEN[CS]E|COPYING|NOTICE|PATENTS", re.IGNORECASE).match
    return [file for file in folder.iterdir() if is_licence(file.name)]


def go_notices() -> Iterator[Notice]:
    row = "{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}} {{.Dir}}{{end}}{{end}}"
    modules = ["go", "-C", str(ROOT / "sandbox" / "node"), "list", "-deps", "-f", row]
    for line in set(subprocess.check_output(modules, text=True).splitlines()):
        path, version, folder = line.split(" ", 2)
        yield notice(f"{path} {version}", f"https://{path}", licence_files(Path(folder)))


def files_of(name: str, requirements: str) -> list[Path]:
    show = f"import importlib.metadata as m\nfor file in m.files('{name}'): print(file.locate())"
    python = [str(ROOT / "tools/with-env"), "--python", requirements, "python"]
    return list(map(Path, subprocess.check_output([*python, "-c", show], text=True).splitlines()))


def discovery_notice() -> Notice:
    """The sandbox holds the names of the fields in this package's discovery documents."""
    name = "google-api-python-client"
    licences = [
        it for it in files_of(name, "sandbox/data/requirements.txt") if it.name == "LICENSE"
    ]
    return notice(name, f"https://github.com/googleapis/{name}", licences)


def uv_notice(files: list[Path]) -> Notice:
    """Its makers' own build, with the list of Rust crates that they say it holds."""
    licences = [it for it in files if it.name.startswith("LICENSE")]
    own = notice("uv (MIT OR Apache-2.0)", "https://github.com/astral-sh/uv", licences)
    (bill,) = (it for it in files if it.name.endswith(".cyclonedx.json"))
    crates = sorted(
        f"  {it['name']} {it['version']}: "
        + ", ".join(one.get("expression", "see its source") for one in it.get("licenses", []))
        for it in json.loads(bill.read_text())["components"]
    )
    return Notice(own.title, own.source, "\n".join([own.text, "\nIt is built from:", *crates]))


def prefix_of(environment: str) -> Path:
    where = [str(ROOT / "tools/with-env"), "--conda", environment, "printenv", "CONDA_PREFIX"]
    return Path(subprocess.check_output(where, text=True).strip())


def supervisor_notices() -> Iterator[Notice]:
    """It is linked statically with the libraries that come with zig, and with zig's own runtime."""
    prefix = prefix_of("tools/zig.yml")
    (zig,) = (it for it in packages_in(prefix) if "lib/zig/compiler_rt.zig" in it["files"])
    yield conda_notice(zig | {"name": "zig"})
    libraries = prefix / "lib" / "zig"
    yield notice("musl (MIT)", "https://musl.libc.org/", [libraries / "libc/musl/COPYRIGHT"])
    for name in ("libcxx", "libcxxabi", "libunwind"):
        title = f"{name} (Apache-2.0 WITH LLVM-exception)"
        yield notice(title, "https://llvm.org/", licence_files(libraries / name))


def client_notices(build: Path, libraries: list[str], prefix: Path) -> Iterator[Notice]:
    """Of the bundled libraries with these names, and of the headers that the build included."""
    (crc32c,) = (it for it in packages_in(prefix_of("tools/crc32c.yml")) if "crc32c" in it["name"])
    files = {prefix / "lib" / name for name in libraries if f"lib/{name}" not in crc32c["files"]}
    packages = owners(files | included_headers(build, prefix), prefix)
    yield from map(conda_notice, [*packages, crc32c, *owners({TOOLCHAIN / "include/httplib.h"})])
    yield from supervisor_notices()


def sandbox_notices() -> Iterator[Notice]:
    yield from map(conda_notice, owners({TOOLCHAIN / "go" / "VERSION"}))
    yield from go_notices()
    yield discovery_notice()


def document(notices: Iterable[Notice]) -> str:
    found = sorted(set(notices))
    contents = "".join(f"  {each.title}\n" for each in found)
    texts = (f"{'=' * 80}\n{each.title}\n{each.source}\n\n{each.text}\n" for each in found)
    return "\n".join([PREAMBLE, contents, *texts])
