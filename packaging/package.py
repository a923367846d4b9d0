"""Makes the tarballs and the wheels from finished builds."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import notices
import reference
import wheels

ROOT = Path(__file__).resolve().parent.parent
TOOLCHAIN = Path(os.environ["SLIPWAY_TOOLCHAIN"])
PRIVATE = "libexec/slipway"
NOTICES = "share/doc/slipway/NOTICES"
COMPLETIONS = {
    "bash": "bash-completion/completions/slipway",
    "zsh": "zsh/site-functions/_slipway",
    "fish": "fish/vendor_completions.d/slipway.fish",
}


def write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def flatten_links(folder: Path) -> None:
    """Leaves each library as one file under the name that is loaded, as a wheel has no links."""
    links = {file: folder / file.readlink() for file in folder.iterdir() if file.is_symlink()}
    loaded = {link: link.resolve() for link in links.keys() - links.values()}
    for link in links:
        link.unlink()
    for link, library in loaded.items():
        library.rename(link)


def forget_toolchain(file: Path) -> None:
    """conda writes its folder into libraries, and OpenSSL would load settings and code from it.

    On another machine, anyone might own that path. Nothing can be made under /dev/null.
    """
    path, content = os.environb[b"SLIPWAY_DEV_CACHE"], file.read_bytes()
    if path in content:
        file.write_bytes(content.replace(path, b"/dev/null".ljust(len(path), b"/")))


def stage_programs(build: Path, prefix: Path) -> list[str]:
    """Returns the names of the libraries that were taken along."""
    install = ["cmake", "--install", str(build), "--strip", "--prefix", str(prefix)]
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
    flatten_links(prefix / PRIVATE)
    libraries = list((prefix / PRIVATE).iterdir())
    for file in [*libraries, *prefix.glob("bin/slipway*")]:
        forget_toolchain(file)
    return [library.name for library in libraries]


def stage_documents(prefix: Path) -> str:
    """Returns the version."""
    slipway, share = prefix / "bin" / "slipway", prefix / "share"

    def ask(*words: str) -> str:
        return subprocess.check_output([slipway, *words], text=True)

    version: str = json.loads(ask("version", "-o", "json"))["version"]
    for shell, file in COMPLETIONS.items():
        write(share / file, ask("completion", shell))
    write(share / "man/man1/slipway.1", reference.man_page(reference.commands(slipway), version))
    documents = share / "doc" / "slipway"
    documents.mkdir(parents=True)
    for name in ("README.md", "CHANGELOG.md", "LICENSE"):
        shutil.copy(ROOT / name, documents)
    for name in ("docs", "examples"):
        shutil.copytree(ROOT / name, documents / name, ignore=shutil.ignore_patterns("__pycache__"))
    return version


def carry_controller(x86_64: Path, prefix: Path) -> None:
    """The controller runs on an x86-64 node, so a client for Arm makes its image of these."""
    program, folder = x86_64 / "bin" / "slipway", prefix / PRIVATE / "controller"
    (folder / "lib").mkdir(parents=True)
    shutil.copy(program, folder)
    loaded = subprocess.check_output(["ldd", program], text=True, env={"PATH": os.defpath})
    for library in (x86_64 / PRIVATE).iterdir():
        if f"\t{library.name} => " in loaded:
            shutil.copy(library, folder / "lib")


def stage_arm64(build: Path, x86_64: Path, prefix: Path) -> list[notices.Notice]:
    """The client, with the documents of the other package. Returns the notices of what is new."""
    environment = notices.prefix_of("tools/arm64-libraries.yml")
    libraries = stage_programs(build, prefix)
    carry_controller(x86_64, prefix)
    shutil.copytree(x86_64 / "share", prefix / "share")
    uv = prefix.with_name("uv")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--root-user-action=ignore"]
    wanted = ["--platform=manylinux_2_28_aarch64", "--platform=manylinux_2_17_aarch64"]
    wanted += ["--only-binary=:all:", f"--requirement={ROOT / 'tools/uv.txt'}"]
    subprocess.run([*pip, *wanted, "--disable-pip-version-check", f"--target={uv}"], check=True)
    shutil.copy(uv / "bin" / "uv", prefix / PRIVATE)
    uv_notice = notices.uv_notice(list(uv.rglob("*")))
    return [*notices.client_notices(build, libraries, environment), uv_notice]


def make_tarball(prefix: Path, machine: str) -> Path:
    def disowned(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)

    tarball = prefix.with_name(f"slipway-linux-{machine}.tar.gz")
    with tarfile.open(tarball, "w:gz", compresslevel=6) as archive:
        archive.add(prefix, "slipway", filter=disowned)
    return tarball


def pack(prefix: Path, version: str, machine: str, out: Path) -> None:
    with ThreadPoolExecutor() as pool:
        tarball = pool.submit(make_tarball, prefix, machine)
        packages = [wheels.make(prefix, version, machine, prefix.parent), tarball.result()]
    out.mkdir(exist_ok=True)
    for old in out.glob("slipway-*.whl"):
        old.unlink()
    for package in packages:
        print(package.replace(out / package.name))


def main(build: Path, out: Path, arm64_build: Path | None) -> None:
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        prefix = Path(scratch, "x86_64", "slipway")
        libraries = stage_programs(build, prefix)
        shutil.copy(build / PRIVATE / "uv", prefix / PRIVATE)
        version = stage_documents(prefix)
        client = list(notices.client_notices(build, libraries, TOOLCHAIN))
        uv = notices.uv_notice(notices.files_of("uv", "tools/uv.txt"))
        write(prefix / NOTICES, notices.document([*client, *notices.sandbox_notices(), uv]))
        pack(prefix, version, "x86_64", out)
        if arm64_build:
            arm64 = Path(scratch, "aarch64", "slipway")
            added = stage_arm64(arm64_build, prefix, arm64)
            write(arm64 / NOTICES, notices.document([*client, *added]))
            # In a folder of its own, so that `slipway-*.whl` names one wheel.
            pack(arm64, version, "aarch64", out / "arm64")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=os.path.realpath, help="the build folder for x86-64")
    parser.add_argument("out", type=os.path.realpath, nargs="?", help="by default, that folder")
    parser.add_argument("--arm64", type=Path, metavar="BUILD", help="also package this one")
    given = parser.parse_args()
    main(Path(given.build), Path(given.out or given.build), given.arm64)
