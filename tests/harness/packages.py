"""Makes slipway's packages of the build under test, and looks into them."""

import os
import subprocess
from pathlib import Path

from harness.cli import BIN, ROOT

WITH_ENV = ROOT / "tools" / "with-env"


def run(*words, **options):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    result = subprocess.run(list(map(str, words)), text=True, **streams, **options)
    assert result.returncode == 0, result.stdout
    return result.stdout


def environment_of(file):
    return Path(run(WITH_ENV, "--conda", file, "printenv", "CONDA_PREFIX").splitlines()[-1])


def packaged_in(clone, *flags):
    (clone / "build").mkdir()
    package = ["python", ROOT / "packaging" / "package.py", BIN.parent, clone / "build", *flags]
    run(WITH_ENV, "--python", "packaging/requirements.txt", *package)
    return clone


def files_that_name_the_builder(prefix):
    folders = [os.environ["SLIPWAY_DEV_CACHE"].encode(), bytes(ROOT / "build")]
    files = filter(Path.is_file, prefix.rglob("*"))
    return [file for file in files if any(map(file.read_bytes().__contains__, folders))]


def notices_in(prefix):
    listed = (prefix / "share/doc/slipway/NOTICES").read_text().split("=" * 80 + "\n")[1:]
    return {notice.split()[0]: notice for notice in listed}
