"""Writes the inputs from which fuzzing starts into the given folder."""

import re
import sys
from pathlib import Path

POLYAXONFILES = Path(__file__).parents[1] / "comparison" / "polyaxonfiles"
TIME = '"2026-01-01T00:00:01.500Z"'
FAILURE = (
    '{"kind": "exception", "worker": {"job": 0, "index": 0, "container": 0}, "pod": "p", '
    f'"time": {TIME}, "exit_code": 1, "lines": ["KeyError: 1"]}}'
)
REPORT = (
    f'{{"format": 1, "pods": "p", "restarts": 1, "stall": {{"since": {TIME}, "summary": "s"}}, '
    f'"attempts": [{{"index": 0, "start": {TIME}, "end": {TIME}, "failure": {FAILURE}, '
    f'"others": [{{"kind": "lost"}}], "stacks": "a"}}, {{"index": 1, "start": {TIME}}}]}}'
)
SEEDS = {
    "bucket": "gs://b:rw",
    "challenge": 'Bearer realm="https://a.example/t",service=a,scope="repository:a:pull,push"',
    "cluster-file": "tpu-type: v5p-16\nspot: true\nreservation: []\nadd: [{device-type: l4-1}]\n"
    "queues: [{name: q, quota: {l4-1: 4}, member: [user:a@b.example], storage: d}]\n"
    "storage: [{name: d, type: gcsfuse, mount-point: /d}]\npresets: {p: {isApproved: no}}\n"
    "connections: [{queue: q, name: c, kind: custom}]\ndestinations: [{name: n, address-env: N}]\n"
    "components: {c: {run: {kind: job}}}\nunmanaged: [rates]\ncluster-patch: {description: x}",
    "cluster-flags": "--network=n --addons=HttpLoadBalancing --maintenance-window=03:00 \\\n"
    "--labels 'a=b,c=d' --master-ipv4-cidr=10.0.0.0/28 --logging=SYSTEM,WORKLOAD",
    "cluster-line": "--tpu-type=v6e-16\n--num-slices\n2\n--spot\n--fallback=flex@us-east5-b\n"
    "--authorized-networks\n10.0.0.0/8\n--nodepool-patch={}\n--memory-limit=4Gi\n"
    "--maintenance-exclusion=a,2027-01-04T00:00:00Z,2027-02-01T00:00:00Z",
    "connections": "- {name: b, kind: gcs, schema: {bucket: 'gs://b'}, secret: {name: s}}",
    "dashboard": "POST\n/token/api/board\n127.0.0.1:80\nhttp://127.0.0.1:80",
    "device": "v5p-4x4x8",
    "docker-config": '{"auths": {"r.example": {"auth": "dTpw"}}, "credHelpers": {"a": "b"}}',
    "dockerignore": "**/*.py[co]\n!a/b?\n/c\\*\na/b/c.pyc",
    "env-file": "# c\r\nexport A='b c'\nB=\"$(A)\" # d\nC=e",
    "exit-codes": "1,5-9",
    "expression": "{{ (n * 2 // 1 % 5 - 1.5) ~ s[0] | upper if n > 1 and 'a' in [s] else {} }}"
    "{{ x | default(n) | round(2) | int }}{{ [n, s] | join(',') | replace('a', 'b') | tojson }}",
    "gcloud-settings": "# c\n[core]\nproject = p\n",
    "git-config": '[core]\n\texcludesFile = "~/a b" # c\n[includeIf "gitdir:d/"] path = e',
    "git-index": "DIRC\0\0\0\4\0\0\0\1" + "\0" * 63 + "a\0link\0\0\0\x24" + "\1" * 20 + "\0" * 36,
    "gitignore": "# c\n/a/\n!b\n\\#c \n**/d\n",
    "helper-reply": '{"Username": "u", "Secret": "s"}',
    "image": "r.example:5000/a/b:c@sha256:" + "0" * 64,
    "installed": '"a,b.py",sha256=x,1\na-1.dist-info/RECORD,,\nTag: py3-none-any\n',
    "json": '{"items": [{"metadata": {"name": "\\u00e9\\""}, "spec": {"ab": [1.5], "c": {}}}]}',
    "labels": "a.example/b=c\nd=",
    "listing": "41ed 4096 0 .//\n81a4 3 60 ./a/b//\n",
    "storage-path": "gs://bucket/a/./b/",
    "after": '[{"namespace": "a", "name": "b", "id": "c"}]',
    "log": "a\x1b[1;31mb\x1b]0;c\x07\r50%\xc2\x9b\n",
    "log-entries": '{"entries": [{"jsonPayload": {"pid": "7", "message": "a"}}]}',
    "log-stream": "2026-01-01T00:00:01.5Z a\n2026-01-01T00:00:02Z b.\x002026-01-01T00:00:02Z bc\n",
    "member": "group:g@b.example",
    "month": "2026-01",
    "mount": "gs://b/f:/m:ro",
    "gcluster-mount": "gs://b/f;/m;rw;profile=training;options=a,b;attributes=k=v,w",
    "params": "n=4\ns={a: [1]}",
    "patch": "spec: {a: &n null, b: [~, !!null ]}\nc:\n",
    "pool-flags": "--disk-size=200GB --node-taints=a=b:NoSchedule --scopes=gke-default "
    "--additional-node-network network=a,subnetwork=b --max-run-duration=3600s",
    "preset": "hardware: {device: v5p-16, slices: 2}\nrunPatch: {environment: {labels: {a: b}}}",
    "quantity": "1.5e3Mi",
    "query": "status:running|failed, tags:~old",
    "rates": "currency: EUR\nprices: [{device: v6e, capacity: spot, region: a-b1, chip-hour: 1.5}]",
    "report": REPORT,
    "remote": "hubRef: team/trainer:v2\ncomponent: {urlRef: 'https://a.example/b#sha256=0'}",
    "requirements": "-r a.txt # b\n-i https://u:p@h.example/${A}\n-e ./c \\\n[tool.uv]\nd @ e",
    "bundle": "15:slipway-rerun-11:24:/app4:true2:603:a/b1:f2:hi1:c1:-0:",
    "reservation": "projects/p/reservations/r/reservationBlocks/b/reservationSubBlocks/s",
    "role": "roles/storage.objectUser",
    "scrub": 'HF_TOKEN="a b" https://u:p@h.example/ --password=x',
    "secret-value": "\ufefftoken\r\n",
    "secrets": "A=s:k\nB=s",
    "settings": "a: &x [1.30, {b: c}]\nd: *x\n---\ne: |\n  f\n",
    "signatures": '[rank1]: Traceback (most recent call last):\n[rank1]:   File "a", in <module>\n'
    "[rank1]: OSError: gloo/transport/\nstep 1\nE0102 a] Megascale detects a hang\n"
    "Potential culprit workers: slice0-task0:a\nTask 1 heartbeat timeout. This indicates",
    "since": "1h30m",
    "size": "1.5TiB",
    "sku": '{"description": "Reserved V6e TPU in Iowa in Calendar Mode", "serviceRegions": ["a"], '
    '"category": {"usageType": "OnDemand"}, "pricingInfo": [{"pricingExpression": {"usageUnit": '
    '"h", "tieredRates": [{"unitPrice": {"currencyCode": "USD", "units": "1", "nanos": 5}}]}}]}',
    "spaces": "n=linspace:1:9:3\ns=choice:[a, b]",
    "time": "2026-01-02T03:04:05.678+01:00",
    "timesheet": '{"spec": {"lines": [{"run": "a", "name": "=b", "device": "l4-1", '
    '"from": 1769900000, "until": 1769990000, "chips": 8, "held": 720000, "queued": 80}]}}',
    "version": "1.34.3-gke.1200",
    "volume-manifest": "apiVersion: v1\nkind: PersistentVolume\nmetadata: {name: v}\n"
    "spec: {csi: {driver: gcsfuse.csi.storage.gke.io, volumeHandle: b}}\n---\n"
    "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: c}\nspec: {volumeName: v}",
    "window": "7d",
    "workload-line": "--workload=w\n--tpu-type\nv5p-16\n--command=true\n--env\nA=$(B)\n-tgps=5\n"
    "--cpu=500m\n--pod-patch={spec: {a: b}}\n--toleration=a=b\n--max-restarts=3",
    "yaml": "a: &x [1.5, 0x1f, 0400, 1e3, y, ~, !!int '1']\n<<: {1.0: *x}\n",
    "base-image": '{"architecture": "arm64", "config": {"Env": ["PYTHON_VERSION=3.12.1", '
    '"PATH=/bin"]}, "history": [{"created_by": "\'bookworm\'"}]}',
    "documents": '{"format": 1, "queues": ["*"], "keys": ["k"], "owner": "o", '
    '"document": {"kind": "gcs", "schema": {"bucket": "gs://b"}}}',
    "duration": "1h30m",
    "findings": f'{{"format": 1, "episodes": {{"a": {{"since": {TIME}, "told": ["b"]}}}}}}',
    "gpu-state": "97, 40\n[N/A], 0\n",
    "greeting": '{"secret": "s", "ask": "watch", "grant": {"restarts": 1, "left": 2}}',
    "leaders-report": REPORT,
    "ledger": '{"metadata": {"name": "i"}, "spec": {"format": 1, "run": {"name": "w", "chips": 8}, '
    '"outcome": {"status": "Failed"}, "totals": {"use": [{"chip_seconds": 8}]}, '
    f'"attempts": [{{"key": "0", "start": {TIME}, "cause": {{"lines": ["a"]}}}}], '
    '"filing": {"lines": 1, "unfiled": [{"run": "i", "n": 1, "from": 1, "until": 2}]}}}',
    "lock": '[[packages]]\nname = "a"\ndirectory = { path = "b" }\n[packages.vcs]\nurl = "c"\n',
    "node-notes": f'{{"reason": "r", "strikes": [{{"run": "i", "attempt": 1, "time": {TIME}}}]}}',
    "notify": "a\nb,c",
    "objects": '{"items": [{"name": "a/b", "size": "3", "crc32c": "AAAAAA=="}], "prefixes": ["a"]}',
    "order": f'{{"order": {{"verb": "exit", "group": "g", "code": 1, "report": {REPORT}}}}}',
    "output": 'step 1 loss=2\r\x1b[1mstep 2\n\0Traceback (most recent call last):\n  File "a"\n'
    "OSError: https://u:p@h.example/\n",
    "process": "1 (a b)) S 0 1 1 0 -1 0 0 0 0 0 5 6 7 8 20 0 3 0 9 1000 25 0",
    "project": '[project]\ndependencies = ["a @ https://u:p@h.example/a.whl"]\n[build-system]\n'
    '[tool.uv.sources]\nb = { path = "b" }\n[[tool.uv.index]]\nurl = "https://h.example"\n',
    "pulse": f'{{"pulse": {{"sample": {{"quiet": 5, "step": 1}}, "sent": {TIME}}}}}',
    "rerun": f'{{"number": 1, "time": {TIME}, "changed": 2, "deleted": 1, "files": ["a"]}}',
    "round": f'{{"format": 1, "since": {TIME}, "covered": ["a"]}}',
    "stacks": 'Thread 1 (idle): "MainThread"\n    A.b (/site-packages/jax/c.py:1)\n\0'
    'Current thread 0x1 (most recent call first):\n  File "d.py", line 2 in e\n',
    "status": '{"status": {"incarnation": "i", "phase": "failed", "worker": {"job": 1}, '
    f'"faults": [{{"failure": {FAILURE}, "code": 1}}], "sent": {TIME}}}}}',
    "supervision": '{"id": "i", "pods": "p", "restarts_in_place": 2, "restarts_in_pods": 1, '
    f'"kept": {{"since": {TIME}, "seconds": 60}}, "reason": "Idle", "time": {TIME}}}',
    "supervisor-line": "--state\ns\n--pods\n2\n--leader\nh\n--restart-on\n1,2\n--hang-timeout\n"
    "1.5\n--patience-scale\n0.1\n--\ntrue",
    "sweep": '{"trials": 3, "concurrency": 2, "most_failures": 1}\n'
    '{"id": "i", "trials": [{"id": "a", "status": "Failed"}]}\n[{"lr": 0.1}, {"token": "t"}]',
    "tpu-state": "\0\0\x14\0\0\0\0\0\1\0\0\0\0\x0f\x0a\x0d\x1a\x0b\x1a\x09\x09\0\0\0\0\0\0Y@",
    "withheld": '{"format": 1, "quotas": {"f google.com/tpu": {"chips": 4, "left": 8}}}',
}


def main():
    sources = "".join(path.read_text() for path in Path(__file__).parent.glob("*.cpp"))
    parsers = set(
        re.findall(r'^ +(?:return \{)?\{"([a-z-]+)",(?: [a-z_]+\}| \[\]|$)', sources, re.M)
    )
    if unmatched := parsers ^ {*SEEDS, "polyaxonfile"}:
        sys.exit(f"each parser needs a seed, and each seed a parser: {sorted(unmatched)}")
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for parser, text in SEEDS.items():
        (folder / parser).write_text(f"{parser}\n{text}")
    for path in POLYAXONFILES.glob("*.*"):
        (folder / path.name).write_bytes(b"polyaxonfile\n" + path.read_bytes())


if __name__ == "__main__":
    main()
