"""--requirements and --setup, with the real uv against a scripted index and registry."""

import io
import json
import random
import shutil
import struct
import subprocess
import tarfile

import pytest

from harness.index import SITE, UV, Index, native_wheel, uv_settings, wheel, write_project
from harness.scripted import Shipment
from harness.workloads import job_set_in

LARGE = wheel("large", files={"large/weights": random.Random(1).randbytes(5 << 20)})
PYTHON = {"Env": ["PATH=/base/bin:/usr/bin", "PYTHON_VERSION=3.12.4"]}


class Project:
    def __init__(self, slipway, serve):
        self.slipway, self.shipment = slipway, Shipment(slipway, serve)
        self.folder, self.registry = self.shipment.folder, self.shipment.registry
        self.index = Index(serve, LARGE, wheel("tool", requires=["dep"], scripts=["tool"]))
        self.index.add(wheel("dep"), wheel("extra"))
        self.base = self.registry.add_base(config=PYTHON)
        slipway.env |= uv_settings(slipway.folder, self.index)

    def require(self, *lines):
        (self.folder / "requirements.txt").write_text("\n".join(lines))

    def words(self, *flags, file="requirements.txt"):
        return *self.shipment.words, "--force", f"--requirements={self.folder / file}", *flags

    def submit(self, *flags, **options):
        return self.send(*self.words(*flags, **options))

    def send(self, *words):
        """Returns the image's digest, and remembers the pod."""
        cluster = self.shipment.cluster
        cluster.objects[:] = [it for it in cluster.objects if it["kind"] != "JobSet"]
        self.registry.requests.clear()
        self.index.requests.clear()
        self.told = self.slipway(*words).stderr
        (self.job_set,) = (it for it in cluster.objects if it["kind"] == "JobSet")
        self.pod = self.job_set["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["spec"]
        return self.pod["containers"][0]["image"].split("@")[1]

    def manifest(self, digest):
        return json.loads(self.registry.manifests["mine", digest])

    def config(self, digest):
        blob = self.registry.blobs["mine", self.manifest(digest)["config"]["digest"]]
        return json.loads(blob)["config"]

    def files(self, digest):
        found = {}
        for layer in self.manifest(digest)["layers"][1:]:
            with tarfile.open(
                fileobj=io.BytesIO(self.registry.blobs["mine", layer["digest"]])
            ) as t:
                found |= {it.name: t.extractfile(it).read() for it in t if it.isfile()}
        return found

    def packages(self, digest):
        infos = (it.split("/")[2] for it in self.files(digest) if it.endswith("/METADATA"))
        return sorted(it.removesuffix(".dist-info") for it in infos)

    def uv(self, *words):
        subprocess.run([UV, "-q", *words], env=self.slipway.env, cwd=self.folder, check=True)


@pytest.fixture
def project(slipway, serve):
    made = Project(slipway, serve)
    with made.shipment:
        yield made


def test_the_files_are_uvs_own_and_the_digest_repeats_elsewhere(project, slipway, tmp_path):
    key = "-----BEGIN PRIVATE KEY-----\n" + "A" * 64 + "\n-----END PRIVATE KEY-----\n"
    project.index.add(wheel("keyed", files={"keyed/test.key": key, "keyed/empty.py": ""}))
    project.require("tool", "large", "keyed")
    digest = project.submit()
    project.uv("pip", "install", "--target", tmp_path / "own", "-r", "requirements.txt")
    # These say when and why a package was installed.
    notes = ("REQUESTED", "uv_cache.json", ".lock")
    theirs = {
        str(it.relative_to(tmp_path / "own")): it.read_bytes()
        for it in (tmp_path / "own").rglob("*")
        if it.is_file() and it.name not in notes
    }
    ours = {k.removeprefix(SITE): v for k, v in project.files(digest).items() if SITE in k}
    assert ours.keys() == theirs.keys()
    assert {it.split("/")[-1] for it in ours if ours[it] != theirs[it]} == {"RECORD", "tool"}
    assert ours["bin/tool"] == b"#!/usr/bin/env python3\n" + theirs["bin/tool"].split(b"\n", 1)[1]
    records = b"".join(text for path, text in ours.items() if path.endswith("RECORD")).decode()
    assert {line.split(",")[0] for line in records.splitlines()} == ours.keys()
    assert project.config(digest)["Env"] == [
        "PYTHON_VERSION=3.12.4",
        f"PATH=/.slipway-python/bin:/{SITE}bin:/base/bin:/usr/bin",
        "PYTHONPATH=/.slipway-python/start",
    ]

    # Another user has other caches, another folder and another Python.
    project.shipment.reset()
    other = tmp_path / "some one"
    project.folder = shutil.copytree(project.folder, other / "code")
    project.uv("venv", other / "venv")
    slipway.env |= uv_settings(other) | {"SLIPWAY_HOME": str(other)}
    slipway.env["PATH"] = str(other / "venv" / "bin")
    assert project.submit(f"--script-dir={project.folder}") == digest


def test_only_what_has_changed_is_resolved_and_uploaded(project, slipway):
    project.require("large", "tool")
    first = project.submit()
    assert "Installed 3 packages for Python 3.12" in project.told
    project.index.add(wheel("tool", "2"))

    # uv could not even start with this.
    slipway.env["UV_HTTP_TIMEOUT"] = "broken"
    assert project.submit() == first
    assert (project.index.requests, project.registry.uploads()) == ([], [])
    project.shipment.reset()
    assert project.submit() == first
    del slipway.env["UV_HTTP_TIMEOUT"]

    project.require("large", "tool", "missing")
    assert "missing" in slipway.error(*project.words())
    project.require("large", "tool", "extra")
    assert project.packages(project.submit()) == ["dep-1", "extra-1", "large-1", "tool-1"]
    assert sum(map(len, project.registry.uploads())) < 20_000
    project.require("large", "tool")
    assert project.submit() == first
    assert project.packages(project.submit("--refresh-requirements")) == ["large-1", "tool-2"]


def test_a_change_to_an_included_file_or_the_index_counts(project, serve, slipway):
    (project.folder / "more.txt").write_text("dep\n", encoding="utf-8-sig", newline="\r\n")
    (project.folder / "requirements.txt").write_text("-r more.txt # a\r\n", encoding="utf-16")
    assert project.packages(project.submit()) == ["dep-1"]
    (project.folder / "more.txt").write_text("extra")
    assert project.packages(project.submit()) == ["extra-1"]
    slipway.env["UV_DEFAULT_INDEX"] = Index(serve, wheel("extra", "7")).url
    assert project.packages(project.submit()) == ["extra-7"]


def test_the_code_is_for_the_images_python_and_the_devices_processor(project, slipway):
    for python in ("cp312", "cp313"):
        project.index.add(*(native_wheel("fast", it, python) for it in ("x86_64", "aarch64")))
    project.require("fast")

    def built_for(digest):
        library = project.files(digest)[SITE + "fast/fast.so"]
        return struct.unpack_from("<H", library, 18)[0], library[20:].decode()

    assert built_for(project.submit()) == (62, "cp312")
    project.registry.add_base()
    assert "--python-version" in slipway.error(*project.words(), expect=2)
    assert built_for(project.submit("--python-version=3.13")) == (62, "cp313")

    project.registry.add_base(architecture="arm64", config=PYTHON)
    queue = project.shipment.cluster.objects[0]["spec"]["resourceGroups"][0]["flavors"][0]
    queue["resources"].append({"name": "nvidia.com/gpu", "nominalQuota": "64"})
    words = [it for it in project.words() if not it.startswith("--tpu-type")]
    assert built_for(project.send(*words, "--device-type=gb200-4")) == (183, "cp312")


def test_a_package_without_a_wheel_names_the_ways_out(project, slipway, tmp_path):
    write_project(tmp_path / "plain-1", "plain")
    archive = shutil.make_archive(tmp_path / "plain-1", "gztar", tmp_path, "plain-1")
    with open(archive, "rb") as file:
        project.index.add(("plain-1.tar.gz", file.read()))
    project.require("plain")
    error = slipway.error(*project.words())
    assert all(it in error for it in ("plain", "Python 3.12", "--no-binary NAME", "--setup")), error
    project.require("--no-binary plain", "plain")
    assert project.packages(project.submit()) == ["plain-1"]

    write_project(project.folder / "c", "compiled", tag="py3-none-linux_x86_64")
    project.require("./c")
    assert "--setup" in slipway.error(*project.words())


def test_local_packages_point_into_the_shipped_folder_or_are_copied(project, slipway, tmp_path):
    write_project(project.folder / "a lib", "edited", requires=["dep"])
    copied = write_project(tmp_path / "outside", "copied")
    project.require("-e ./a lib", str(copied))
    files = project.files(project.submit())
    assert files[SITE + "edited.pth"] == b"/app/a lib/src"
    assert {SITE + "copied.py", SITE + "bin/edited", SITE + "dep/__init__.py"} <= files.keys()
    assert not [k for k, text in files.items() if SITE in k and bytes(tmp_path) in text]

    (copied / "src" / "copied.py").write_text("changed = True")
    assert project.files(project.submit())[SITE + "copied.py"] == b"changed = True"
    (project.folder / "a lib" / "src" / "edited.py").write_text("changed = True")
    project.submit()
    assert "Installed" not in project.told

    project.require(f"-e {copied}")
    assert "is not in a shipped folder" in slipway.error(*project.words(), expect=2)


def test_a_project_and_its_lock(project, slipway):
    more = (
        '[project.optional-dependencies]\nbig = ["large"]\n[dependency-groups]\ndev = ["extra"]\n'
    )
    write_project(project.folder, "mine", ["tool"], more=more)
    wanted = ["dep-1", "mine-1", "tool-1"]
    assert project.packages(project.submit(file="pyproject.toml")) == wanted
    project.uv("lock")
    project.index.add(wheel("tool", "2"))
    digest = project.submit(file="uv.lock[big]")
    assert project.packages(digest) == sorted([*wanted, "large-1"])
    assert project.files(digest)[SITE + "mine.pth"] == b"/app/src"

    described = project.folder / "pyproject.toml"
    described.write_text(described.read_text().replace("['tool']", "['tool', 'extra']"))
    assert "run `uv lock`" in slipway.error(*project.words(file="uv.lock[big]"))
    described.write_text("[tool.ruff]\n")
    assert "no [project] table" in slipway.error(*project.words(file="pyproject.toml"))


def test_a_private_indexs_login_reaches_no_layer_and_no_object(project, serve, slipway):
    private = Index(serve, wheel("secret"), wheel("direct"), login="me:hunter2hunter2")
    address = private.server.url.replace("://", "://me:hunter2hunter2@")
    direct = f"direct @ {address}files/direct-1-py3-none-any.whl"
    write_project(project.folder / "lib", "mine", [direct])
    (project.folder / "indexes.txt").write_text(f"--extra-index-url {address}simple")
    project.require("-r indexes.txt", "secret", "-e ./lib")
    (project.folder / "indexes.txt~").write_text(f"--extra-index-url {address}simple")
    (project.folder / "lib/pyproject.toml.bak").write_text(f'a = "b @ {address}b.tar.gz"')
    (project.folder / "set-up.sh").write_text(f"pip install -i {address} secret")
    digest = project.submit()
    assert project.packages(digest) == ["direct-1", "mine-1", "secret-1"]
    # The test's build backend repeats the requirement.
    named = "indexes.txt, indexes.txt~, lib/backend.py, lib/pyproject.toml"
    assert f"{named} and 2 more (credentials)" in project.told
    sent = [
        *project.files(digest).values(),
        json.dumps([project.config(digest), project.job_set]).encode(),
    ]
    assert not [it for it in sent if b"hunter2" in it]

    project.require(f"-i {address.replace('hunter2@', 'wrong@')}simple", "other")
    assert "hunter2" not in slipway.error(*project.words())


def test_packages_that_share_a_file_always_give_the_same_one(project):
    for name in ("one", "two"):
        project.index.add(wheel(name, files={"shared.py": name}))
    for names, kept in [(["two"], b"two"), (["two", "one"], b"two"), (["one"], b"one")]:
        project.require(*names)
        assert project.files(project.submit())[SITE + "shared.py"] == kept


def test_a_ready_image_a_job_a_preset_and_a_polyaxonfile_get_packages(project, slipway):
    project.require("dep")
    place = ("--context=scripted", f"--image-repository={project.registry.host}/mine")
    required = f"--requirements={project.folder}/requirements.txt"
    create = ("workload", "create", "--workload=w", "--tpu-type=v6e-16", "--command=true", *place)
    digest = project.send(*create, f"--docker-image={project.base}", required)
    assert project.packages(digest) == ["dep-1"]
    assert "WorkingDir" not in project.config(digest)
    job = ("job", "submit", "--name=w", "--compute-type=v6e-16", "--command=true", *place)
    assert project.send(*job, f"--image={project.base}", required) == digest

    document = {"requirements": "requirements.txt", "setup": "echo $HOME"}
    data = {"deps": json.dumps({"format": 1, "document": document})}
    presets = {"kind": "ConfigMap", "metadata": {"name": "slipway-presets"}, "data": data}
    project.shipment.cluster.objects.append(presets)
    assert project.packages(project.send(*project.shipment.words, "--preset=deps")) == ["dep-1"]
    assert {"name": "SLIPWAY_SETUP", "value": "echo $$HOME"} in project.pod["containers"][0]["env"]
    without = ("--preset=deps", "--requirements=", "--setup=")
    assert project.packages(project.send(*project.shipment.words, *without)) == []
    assert "SLIPWAY_SETUP" not in json.dumps(project.pod)

    file = project.folder / "job.json"
    container = {"image": project.base, "command": ["true"]}
    file.write_text(json.dumps({"container": container, "hardware": {"type": "v6e-16"}}))
    assert project.send("run", "-f", file, *place, required) == digest


CREATE = ("workload", "create", "--workload=w", "--tpu-type=v5p-16", "--command=true")
OFFLINE = ("--project=p", "--zone=us-central1-a", "--cluster=c", "--dry-run", "--offline")


@pytest.mark.parametrize(
    ("flags", "told"),
    [
        (["--requirements=absent.txt"], "there is no file"),
        (["--requirements=poetry.lock"], "export the packages"),
        (["--requirements=r.txt[a]"], "has extras"),
        (["--requirements=pyproject.toml[a b]"], "an extra's name"),
        (["--requirements=r.txt", "--python-version=3"], "write it as 3.12"),
        (["--python-version=3.12"], "add --requirements"),
        (["--refresh-requirements"], "add --requirements"),
    ],
)
def test_mistakes_in_the_flags(slipway, flags, told):
    assert told in slipway.error(*CREATE, *flags, *OFFLINE, expect=2)


@pytest.mark.parametrize("path", ["/etc/passwd", "../r.txt"])
def test_a_preset_names_no_file_outside_the_folder(slipway, path):
    (slipway.folder / "user" / "p.yaml").write_text(f"requirements: {path}")
    error = slipway.error("preset", "create", "p", "-f", "p.yaml", *OFFLINE, expect=2)
    assert "p.yaml:1: cannot use these requirements" in error


def test_a_setup_that_fails_keeps_the_command_from_starting(slipway):
    def outcome(setup):
        words = (*CREATE[:3], "--tpu-type=v5p-8", "--command=echo command", "--docker-image=x")
        job_set = job_set_in(slipway.offline_steps(*words, "--no-supervisor", f"--setup={setup}"))
        pod = job_set["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["spec"]
        container = pod["containers"][0]
        env = {it["name"]: it.get("value", "0").replace("$$", "$") for it in container["env"]}
        command = [it.replace("$$", "$") for it in container["command"]]
        done = subprocess.run(command, env=slipway.env | env, capture_output=True, text=True)
        return done.returncode, done.stdout.splitlines()[1:-2], done.stderr

    assert outcome('echo "$(echo it)\'s"') == (0, ["it's", "command"], "")
    assert outcome("exit 3") == (3, [], "slipway: the setup command failed with exit code 3\n")
    # The supervisor's code would restart it for free, and for ever.
    assert outcome("exit 251")[0] == 255


def test_the_default_base_image_is_a_supported_python(slipway):
    assert "(default python:3.12)" in " ".join(slipway(*CREATE[:2], "--help").stdout.split())
