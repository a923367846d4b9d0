"""xpk and gcloud as oracles, kept on loopback, with their answers cached by version and input."""

import atexit
import fcntl
import functools
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import yaml

from harness.cli import CACHE_HOME, DEAD_PROXY, ROOT
from harness.server import Server, google_error, script

CACHE = CACHE_HOME / "slipway" / "dev" / "peers"
XPK = Path(sys.executable).parent / "xpk"
GCLOUD_VERSION = "588.0.0"


def cached(key, compute):
    file = CACHE / (hashlib.sha256(json.dumps(key).encode()).hexdigest() + ".json")
    if not file.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = file.with_suffix(f".{os.getpid()}")
        partial.write_text(json.dumps(compute()))
        partial.replace(file)
    return json.loads(file.read_text())


def xpk_environment(home):
    return {
        "HOME": str(home),
        "TMPDIR": str(home),
        "PATH": str(home / "bin"),
        "TELEMETRY_ENABLED": "false",
        "DEPENDENCY_AUTO_DOWNLOAD": "false",
        "NO_GCE_CHECK": "true",
        # Under its usual names, xpk's Kubernetes client would use the proxy for loopback too.
        "all_proxy": DEAD_PROXY,
        "no_proxy": "127.0.0.1",
    }


def xpk_dry_run(*words, resources="map[]"):
    """A --zone among the words overrides the usual one."""

    def run():
        switches = {"DRY_RUN_RESOURCES_CONFIG_MAP": resources}
        if "--sub-slicing" in words:
            switches["SUB_SLICING_ENABLED"] = "true"
        zone = [] if any(word.startswith("--zone") for word in words) else ["--zone=us-central1-a"]
        with tempfile.TemporaryDirectory() as home:
            result = subprocess.run(
                [XPK, *words, "--project=p", *zone, "--dry-run"],
                env=xpk_environment(Path(home)) | switches,
                cwd=home,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
            )
        assert result.returncode == 0, result.stdout[-2000:] + result.stderr
        return result.stdout

    return cached(["xpk", version("xpk"), words, resources], run)


def files_in(dry_run):
    return dict(
        re.findall(r"Temp file \((\w+)\) content: \n(.*?)(?=^\[XPK\])", dry_run, re.S | re.M)
    )


def manifests_in(dry_run):
    texts = files_in(dry_run).values()
    documents = (each for text in texts for each in yaml.load_all(text, yaml.CSafeLoader))
    return [document for document in documents if document and "kind" in document]


def gcloud_changes_in(dry_run):
    """The words of each gcloud command that would create or update something."""
    return list(map(shlex.split, re.findall(r"\bgcloud (.* (?:create|update) .*)", dry_run)))


def live_xpk(sandbox, folder):
    """A function that runs real xpk on the sandbox's cluster, with a gcloud that costs nothing."""
    script(folder / "bin" / "gcloud", 'case "$*" in *"clusters list"*) echo us-east5 ;; esac')
    # xpk asks pip for its own latest release before each command.
    script(folder / "bin" / "pip", "exit 1")
    (folder / "bin" / "kubectl").symlink_to(sandbox.parts / "kubectl")
    # A plain token spares xpk's many kubectl calls a credential program.
    config = json.loads(sandbox.kubectl("config", "view", "--minify", "--raw", "-o", "json"))
    config["users"][0]["user"] = {"token": sandbox.endpoints["token"]}
    (folder / "kubeconfig").write_text(json.dumps(config))
    env = xpk_environment(folder) | {
        "PATH": f"{folder / 'bin'}:/usr/bin:/bin",
        "KUBECONFIG": str(folder / "kubeconfig"),
        "GOOGLE_CLOUD_PROJECT": "local",
        "STORAGE_EMULATOR_HOST": DEAD_PROXY,
    }
    place = ["--project=local", "--project-number=1", "--zone=us-east5-a", "--skip-validation"]

    def run(*words):
        result = subprocess.run(
            [XPK, *words, *place, f"--cluster={sandbox.env['SLIPWAY_CLUSTER']}"],
            env=env,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run


def conda_prefix(name, *packages, **variables):
    """A folder that holds these packages of conda-forge, installed on first use."""
    prefix = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / ".complete").exists():
            conda = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])))
            shutil.rmtree(prefix, ignore_errors=True)
            options = ["--quiet", "--yes", "--override-channels", "--channel", "conda-forge"]
            create = [conda, "create", *options, "--prefix", prefix, *packages]
            subprocess.run(create, check=True, env=os.environ | variables)
            (prefix / ".complete").touch()
    return prefix


def qemu_for_arm64():
    return conda_prefix("qemu-10.2.2", "qemu-execve-aarch64=10.2.2") / "bin" / "qemu-execve-aarch64"


@functools.cache
def go_module(name):
    download = [ROOT / "tools" / "with-env", "go", "mod", "download", "-json", name]
    return Path(json.loads(subprocess.check_output(download, cwd="/"))["Dir"])


def installed_gcloud():
    prefix = conda_prefix(f"gcloud-{GCLOUD_VERSION}", f"google-cloud-sdk={GCLOUD_VERSION}")
    return prefix / "bin" / "gcloud"


def gcloud_storage(sandbox, folder):
    """The command and the environment of real `gcloud storage`, aimed at the sandbox."""
    (folder / "gcloud").mkdir(exist_ok=True)
    endpoints = sandbox.endpoints
    env = sandbox.env | {
        "HOME": str(folder / "gcloud"),
        "http_proxy": DEAD_PROXY,
        "CLOUDSDK_CONFIG": str(folder / "gcloud"),
        "CLOUDSDK_PYTHON": str(installed_gcloud().with_name("python")),
        "CLOUDSDK_AUTH_ACCESS_TOKEN": endpoints["token"],
        "CLOUDSDK_CORE_DISABLE_PROMPTS": "true",
        "CLOUDSDK_CORE_PROJECT": "local",
        "CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE": endpoints["google"] + "storage/storage/v1/",
    }
    return [installed_gcloud(), "storage"], env


class Gcloud:
    """Real gcloud, whose every API is a loopback server that refuses the first change."""

    def __init__(self):
        prefix = installed_gcloud().parents[1]
        (library,) = prefix.glob("share/google-cloud-sdk-*/lib")
        self.reads = {}
        self.server = Server(self.answer)
        self.home = tempfile.TemporaryDirectory()
        env = {
            "HOME": self.home.name,
            "PATH": "/usr/bin:/bin",
            "https_proxy": DEAD_PROXY,
            "http_proxy": DEAD_PROXY,
            "no_proxy": "127.0.0.1",
            "CLOUDSDK_CONFIG": self.home.name,
            "CLOUDSDK_AUTH_ACCESS_TOKEN": "none",
            "CLOUDSDK_CORE_CHECK_GCE_METADATA": "false",
            "CLOUDSDK_CORE_DISABLE_PROMPTS": "true",
            "CLOUDSDK_CORE_DISABLE_USAGE_REPORTING": "true",
            "CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK": "true",
        }
        services = "ARTIFACTREGISTRY CLOUDRESOURCEMANAGER COMPUTE CONTAINER IAM SERVICEUSAGE"
        for service in services.split():
            env[f"CLOUDSDK_API_ENDPOINT_OVERRIDES_{service}"] = self.server.url
        self.process = subprocess.Popen(
            [prefix / "bin" / "python", Path(__file__).with_name("gcloud_driver.py"), library],
            env=env,
            cwd=self.home.name,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        atexit.register(self.close)

    def answer(self, request):
        if request.method == "GET":
            if "/services/" in request.path:
                return {"state": "ENABLED"}
            for ending, reply in self.reads.items():
                if request.path.endswith(ending):
                    return reply
        return google_error(400, "INVALID_ARGUMENT", "that is all that was wanted")

    def first_change(self, words, reads, files):
        self.reads = reads
        self.server.requests.clear()
        for name, text in files.items():
            Path(self.home.name, name).write_text(text)
        print(json.dumps(words), file=self.process.stdin, flush=True)
        output = json.loads(self.process.stdout.readline())
        changes = [request for request in self.server.requests if request.method != "GET"]
        assert changes, f"gcloud {' '.join(words)}\n{output}"
        return changes[0].json

    def close(self):
        self.process.communicate()
        self.server.close()
        self.home.cleanup()


running_gcloud = functools.cache(Gcloud)


def gcloud_request(words, reads=None, files=None):
    """The body of the first change that gcloud asks Google for.

    `reads` maps the end of a path to what Google answers there; `files` maps a name to its text.
    """
    inputs = [words, reads or {}, files or {}]
    return cached(
        ["gcloud", GCLOUD_VERSION, *inputs], lambda: running_gcloud().first_change(*inputs)
    )
