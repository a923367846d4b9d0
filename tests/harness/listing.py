"""The lists that tests poll for, read without kubectl, which takes 0.1 s of CPU to start."""

import base64
import json
import ssl
from contextlib import closing
from http.client import HTTPException, HTTPSConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import yaml

GROUPS = {
    "pods": "api/v1",
    "nodes": "api/v1",
    "configmaps": "api/v1",
    "jobsets": "apis/jobset.x-k8s.io/v1alpha2",
    "workloads": "apis/kueue.x-k8s.io/v1beta2",
    "ledgers": "apis/slipway.internal/v1",
}


def flags_in(words):
    """By letter. Nothing if there is any word but -l and -n with their values."""
    flags, rest = {}, iter(words)
    for word in rest:
        if word[:2] not in ("-l", "-n"):
            return None
        flags[word[1]] = word[2:] or next(rest)
    return flags


def entry(config, part, name):
    return {it["name"]: it[part] for it in config[part + "s"]}[name]


def listed(sandbox, kinds, *words):
    """What `kubectl get KINDS WORDS -o json` prints, or nothing if kubectl must be asked."""
    flags = flags_in(words)
    if flags is None or not set(kinds.split(",")) <= GROUPS.keys():
        return None
    try:
        config = yaml.safe_load(Path(sandbox.env["KUBECONFIG"]).read_text())
        context = entry(config, "context", sandbox.context)
        cluster = entry(config, "cluster", context["cluster"])
        authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
        trust = ssl.create_default_context(cadata=authority)
        trust.verify_flags = ssl.VERIFY_DEFAULT
        space = "namespaces/" + flags.get("n", context.get("namespace", "default"))
        query = urlencode({"labelSelector": flags.get("l", "")})
        login = {"Authorization": "Bearer " + sandbox.endpoints["token"]}
        server = HTTPSConnection(urlsplit(cluster["server"]).netloc, context=trust, timeout=120)
        with closing(server):
            items = []
            for kind in kinds.split(","):
                path = kind if kind == "nodes" else f"{space}/{kind}"
                server.request("GET", f"/{GROUPS[kind]}/{path}?{query}", headers=login)
                reply = json.load(server.getresponse())
                for item in reply["items"]:
                    item["metadata"].pop("managedFields", None)
                    own = {"apiVersion": reply["apiVersion"], "kind": reply["kind"][:-4]}
                    items.append(own | item)
    except (OSError, HTTPException, KeyError, ValueError):
        return None
    return {"items": items}
