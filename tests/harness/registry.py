"""A registry for a scripted server, with the rules that the sandbox's own does not have.

Blobs belong to a repository, and a token opens only the scopes that were asked for.
"""

import base64
import json
from hashlib import sha256
from urllib.parse import parse_qs, urlsplit


def describe(content):
    return {"digest": "sha256:" + sha256(content).hexdigest(), "size": len(content)}


def basic(login):
    return "Basic " + base64.b64encode(login.encode()).decode()


class Registry:
    """`login` is the USER:PASSWORD, or the refresh token, without which no token is given."""

    def __init__(self, serve, login=None):
        self.login = login
        self.blobs, self.manifests = {}, {}
        self.accepts_uploads = self.mounts = True
        self.server = serve(self.answer)
        self.host, self.requests = self.server.host, self.server.requests
        self.challenge = f'Bearer realm="{self.server.url}token",service="s"'

    def add_base(self, layer=b"layer", **config):
        config = json.dumps({"architecture": "amd64", **config}).encode()
        self.blobs |= {("base", describe(blob)["digest"]): blob for blob in (layer, config)}
        manifest = {"config": describe(config), "layers": [describe(layer)]}
        self.manifests["base", "latest"] = json.dumps(manifest).encode()
        return f"{self.host}/base"

    def uploads(self):
        return [r.body for r in self.requests if r.method == "PUT" and "/blobs/" in r.path]

    def logins_seen(self):
        shown = {r.headers["Authorization"] or "" for r in self.requests}
        return {header for header in shown if header.startswith("Basic ")}

    def is_logged_in(self, request):
        return not self.login or request.headers["Authorization"] == basic(self.login)

    def issue_token(self, request):
        if request.method == "POST" and request.form["refresh_token"] == self.login:
            return {"access_token": request.form["scope"]}
        if not self.is_logged_in(request):
            return 401, b""
        return {"token": " ".join(parse_qs(urlsplit(request.target).query)["scope"])}

    def allows(self, request, repository, action):
        if self.challenge.startswith("Basic"):
            return self.is_logged_in(request)
        scopes = [s.split(":") for s in (request.headers["Authorization"] or "").split()[1:]]
        return any(s[:2] == ["repository", repository] and action in s[2] for s in scopes)

    def answer(self, request):
        if request.path == "/token":
            return self.issue_token(request)
        _, _, repository, kind, name = request.path.split("/", 4)
        reads = request.method in ("GET", "HEAD")
        if not self.allows(request, repository, "pull" if reads else "push"):
            return 401, b"", {"WWW-Authenticate": self.challenge}
        if reads:
            return getattr(self, kind).get((repository, name), (404, b""))
        if not self.accepts_uploads:
            return 403, {"errors": [{"message": "you may only read"}]}
        if kind == "manifests":
            manifest = request.json
            for blob in [manifest["config"], *manifest["layers"]]:
                assert (repository, blob["digest"]) in self.blobs
            self.manifests[repository, describe(request.body)["digest"]] = request.body
            return 201, b""
        return self.upload(request, repository)

    def upload(self, request, repository):
        if request.method == "PUT":
            assert describe(request.body)["digest"] == request.query["digest"]
            self.blobs[repository, request.query["digest"]] = request.body
            return 201, b""
        lender, digest = request.query.get("from"), request.query.get("mount")
        if self.mounts and (lender, digest) in self.blobs and self.allows(request, lender, "pull"):
            self.blobs[repository, digest] = self.blobs[lender, digest]
            return 201, b""
        return 202, b"", {"Location": f"/v2/{repository}/blobs/uploads/1?state=x"}
