"""OpenTofu with Google's real provider, offline, with its answers cached by version and input."""

import json
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from harness.peers import cached, conda_prefix
from harness.server import Server, google_error

PACKAGES = ("opentofu=1.11.5", "terraform-provider-google=7.33.0")


def reading(resources):
    """A scripted Google, which has each resource at the paths that end with its key."""

    def answer(request):
        for ending, resource in resources.items():
            if request.method == "GET" and request.path.endswith(ending):
                return resource
        return google_error(404, "NOT_FOUND", "no such thing")

    return answer


@contextmanager
def workspace(text, resources):
    prefix = conda_prefix("-".join(PACKAGES).replace("=", "-"), *PACKAGES)
    with tempfile.TemporaryDirectory() as home, closing(Server(reading(resources))) as google:
        Path(home, "main.tf").write_text(text)
        (provider,) = prefix.glob("plugins/*/hashicorp/google/*/*")
        mirrored = Path(home, "mirror", "registry.opentofu.org", *provider.parts[-4:])
        mirrored.parent.mkdir(parents=True)
        mirrored.symlink_to(provider)
        env = {
            "HOME": home,
            # The provider would retry a dead proxy for minutes. This one refuses at once.
            "https_proxy": google.url,
            "http_proxy": google.url,
            "GOOGLE_OAUTH_ACCESS_TOKEN": "none",
            "GOOGLE_CONTAINER_CUSTOM_ENDPOINT": google.url + "v1/",
            "GOOGLE_COMPUTE_CUSTOM_ENDPOINT": google.url + "compute/v1/",
            "GCE_METADATA_HOST": google.host,
        }

        def tofu(*words, check=True):
            command = [prefix / "bin" / "tofu", *words, "-no-color"]
            result = subprocess.run(command, env=env, cwd=home, capture_output=True, text=True)
            assert result.returncode == 0 or not check, result.stdout + result.stderr
            return result.stdout

        tofu("init", "-plugin-dir=mirror")
        yield tofu


def complaints(text):
    """What `tofu validate` and `tofu fmt` object to."""

    def run():
        with workspace(text, {}) as tofu:
            found = json.loads(tofu("validate", "-json", check=False))["diagnostics"]
            messages = [f"{each['summary']}: {each['detail']}" for each in found]
            return messages + ["not formatted"] * bool(tofu("fmt", "-check", check=False))

    return cached([PACKAGES, "validate", text], run)


def planned_changes(text, resources):
    """What `tofu plan` would do to each resource, by address, in a cloud that holds `resources`."""

    def run():
        with workspace(text, resources) as tofu:
            tofu("plan", "-out=plan")
            changes = json.loads(tofu("show", "-json", "-plan=plan"))["resource_changes"]
            return {each["address"]: each["change"] for each in changes}

    return cached([PACKAGES, "plan", text, resources], run)
