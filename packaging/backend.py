"""The build backend that pip calls (PEP 517). It makes the wheel for x86-64, and hands it over.

Unlike the files beside it, this one runs on the user's Python.
"""

import os
import shutil
import subprocess
from pathlib import Path


class UnsupportedOperation(Exception):
    pass


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    # pip isolates this process through PYTHONPATH, which would mislead the toolchain's Python.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    if not shutil.which("make"):
        raise SystemExit("slipway's build needs make, and micromamba, mamba or conda, on the PATH.")
    if subprocess.run(["make", "package-x86_64", "PRESET=release"], env=env).returncode != 0:
        raise SystemExit("`make package-x86_64` failed; its messages are above.")
    (wheel,) = Path("build").glob("slipway-*.whl")
    shutil.copy(wheel, wheel_directory)
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("slipway is installed from a wheel, a folder or a git URL")
