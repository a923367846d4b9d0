"""What xpk's pure storage functions give. Its storage commands are never run: they reach out."""

import json
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from harness.peers import cached, xpk_environment

PROGRAM = """
import contextlib, io, json, sys
from types import SimpleNamespace
from google.cloud.filestore_v1.types import Instance
from xpk.core import filestore, gcsfuse, storage
from xpk.utils import templates

def filestore_objects(name, instance, vol, access_mode, network):
    client = object.__new__(filestore.FilestoreClient)
    _, client.project, _, _, _, client.name = instance["name"].split("/")
    client.instance = Instance.from_json(json.dumps(instance), ignore_unknown_fields=True)
    return client.manifest(name, vol, access_mode, network)

def record(objects, **flags):
    template = templates.load(storage.STORAGE_TEMPLATE_PATH)
    storage.fill_storage_template(template, SimpleNamespace(**flags), objects, "PATH")
    return template

def storages(objects):
    storage.Storage._get_bucket = lambda _: ""
    return [storage.Storage(one) for one in objects]

def table(objects):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        storage.print_storages_for_cluster(storages(objects))
    return text.getvalue()

def pod_parts(objects):
    found = storages(objects)
    return [storage.get_storage_volumes_yaml_dict(found), storage.get_storage_annotations(found)]

def attach(type, source, **flags):
    make = gcsfuse.manifest if type == "gcsfuse" else filestore_objects
    objects = make(flags["name"], **source)
    return [*objects, record(objects, type=type, **flags)]

print(json.dumps([globals()[name](**arguments) for name, arguments in json.load(sys.stdin)]))
"""


def xpk_storage(*calls):
    """The result of each (function, arguments) of PROGRAM."""

    def run():
        with tempfile.TemporaryDirectory() as home:
            result = subprocess.run(
                [sys.executable, "-c", PROGRAM],
                env=xpk_environment(Path(home)),
                cwd=home,
                input=json.dumps(calls),
                capture_output=True,
                text=True,
            )
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return cached(["xpk", version("xpk"), PROGRAM, calls], run)
