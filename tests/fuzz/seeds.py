"""Writes the inputs from which fuzzing starts into the given folder."""

import sys
from pathlib import Path

POLYAXONFILES = Path(__file__).parents[1] / "comparison" / "polyaxonfiles"
SEEDS = {
    "cluster-flags": "--network=n --addons=HttpLoadBalancing --maintenance-window=03:00 \\\n"
    "--labels 'a=b,c=d' --master-ipv4-cidr=10.0.0.0/28 --logging=SYSTEM,WORKLOAD",
    "connections": "- {name: b, kind: gcs, schema: {bucket: 'gs://b'}, secret: {name: s}}",
    "device": "v5p-4x4x8",
    "docker-config": '{"auths": {"r.example": {"auth": "dTpw"}}, "credHelpers": {"a": "b"}}',
    "dockerignore": "**/*.py[co]\n!a/b?\n/c\\*\na/b/c.pyc",
    "env-file": "# c\r\nexport A='b c'\nB=\"$(A)\" # d\nC=e",
    "exit-codes": "1,5-9",
    "expression": "{{ (n * 2 // 1 % 5 - 1.5) ~ s[0] | upper if n > 1 and 'a' in [s] else {} }}"
    "{{ x | default(n) | round(2) | int }}{{ [n, s] | join(',') | replace('a', 'b') | tojson }}",
    "image": "r.example:5000/a/b:c@sha256:" + "0" * 64,
    "labels": "a.example/b=c\nd=",
    "log": "a\x1b[1;31mb\x1b]0;c\x07\r50%\xc2\x9b\n",
    "mount": "gs://b/f:/m:ro",
    "pool-flags": "--disk-size=200GB --node-taints=a=b:NoSchedule --scopes=gke-default "
    "--additional-node-network network=a,subnetwork=b --max-run-duration=3600s",
    "preset": "hardware: {device: v5p-16, slices: 2}\nrunPatch: {environment: {labels: {a: b}}}",
    "scrub": 'HF_TOKEN="a b" https://u:p@h.example/ --password=x',
    "secrets": "A=s:k\nB=s",
    "settings": "a: &x [1.30, {b: c}]\nd: *x\n---\ne: |\n  f\n",
    "since": "1h30m",
    "time": "2026-01-02T03:04:05.678+01:00",
    "version": "1.34.3-gke.1200",
    "yaml": "a: &x [1.5, 0x1f, true, ~]\n<<: {b: *x}\n",
}


def main():
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for parser, text in SEEDS.items():
        (folder / parser).write_text(f"{parser}\n{text}")
    for path in POLYAXONFILES.glob("*.*"):
        (folder / path.name).write_bytes(b"polyaxonfile\n" + path.read_bytes())


if __name__ == "__main__":
    main()
