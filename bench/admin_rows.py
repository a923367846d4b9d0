"""The rows of every_command.py that are about clusters, queues, storage, nodes and projects."""

from functools import partial

from command_row import CHANGES, NO_AIM, Row

PRESET = "tags: [timed]\n"
COMPONENT = "kind: component\nrun: {kind: job, container: {image: i, command: [run]}}\n"
CONNECTION = "name: timed\nkind: custom\nsecret: {name: timed}\n"
BUCKET = "timed --type gcsfuse --bucket timed --mount-point /timed"
# A name inside the sandbox. No row sends it a notice.
WEBHOOK = "http://timed.default.svc.cluster.local:8080/"

WITHOUT_ROW = {
    "destination test": "It waits for the controller and for a webhook, after one write.",
}

TEAM = (
    "A team's objects are written in an order that keeps it within its limits at every moment: "
    "its quota, its policy, a check that the policy is in force, its account, and its members."
)
DEPARTURE = (
    "A queue is closed, seen to be empty, and rid of its members before its policy goes. Its quota "
    "goes back once Kueue has let its ClusterQueue go."
)
TEAMS_LAST = "The teams' objects are read once the cluster's own plan, and its trial, are known."
PROBES = "A probe is prepared in each queue as a run is: its presets, its storage, and its fit."
CHECKS = "Preflight's questions follow from the plan, and some from the answers to others."
STORING = "A claim needs its volume, and each team's claims and roles follow the cluster's own."
IN_USE = "The claims are read before their users, so that a run which starts meanwhile is seen."
WITHDRAWAL = "A team's policy must refuse a Secret before the connection that gave it goes."


def rows(sandbox, size):
    def written(name, text):
        path = sandbox.folder / "user" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)

    def does(*lines, **options):
        """Runs commands that are not measured."""

        def run():
            for line in lines:
                sandbox(*line.split(), timeout=900, **options)

        return run

    def cluster_file(name, more):
        teams = [f"team{number}" for number in range(2 * size)]
        teams += [f"timed{number}" for number in range(more)]
        text = f"tpu-type: v5p-16\nnum-slices: {slices}\nspot: true\nqueues:\n"
        written(name, text + "".join(f"- {{name: {it}, borrow: v5p-16=1}}\n" for it in teams))

    def idle_node():
        """Of a slice that has no work."""
        nodes = sandbox.json("node", "list")
        busy = {it["pool"] for it in nodes if it["workloads"]}
        node = next(it for it in nodes if "-np-" in it["pool"] and it["pool"] not in busy)
        chosen.update(node=node["name"], pool=node["pool"])
        return chosen

    def cordoned():
        sandbox("node", "cordon", idle_node()["node"])
        return chosen

    def lifecycle(noun, create, delete, flags="", **options):
        """The rows of a thing that is created, listed, described and deleted."""
        make, remove = does(create, **options), does(delete)
        around = {"before": make, "after": remove}
        described = [] if options else [f"{noun} describe timed {flags}"]
        return [
            changes(create, after=remove, **options),
            *(Row(it.strip(), **around) for it in [f"{noun} list {flags}", *described]),
            changes(delete, before=make),
        ]

    slices, chosen = 3 * size, {}
    written("preset.yaml", PRESET)
    written("component.yaml", COMPONENT)
    written("connection.yaml", CONNECTION)
    written("timed.txt", "text\n")
    cluster_file("cluster.yaml", 0)
    cluster_file("more.yaml", 2 * size)
    changes, in_google = partial(Row, aim=CHANGES), partial(Row, aim=NO_AIM, waits=True)
    previews = partial(Row, why_missed=CHECKS)
    same = f"--tpu-type v5p-16 --spot --num-slices {slices}"
    other = "--cluster other --tpu-type v6e-16 --spot --dry-run"
    restore = does(f"cluster update --num-slices {slices} --force")
    queue = "queue create timed --borrow v5p-16=1 --member ana@example.com"
    with_queue = {"before": does(queue), "after": does("queue delete timed --force")}
    prune = "cluster create -f cluster.yaml --prune --force"
    create_bucket, detach = f"storage create {BUCKET}", "storage detach timed --force"
    drop_bucket = does(detach, "storage delete timed --type gcsfuse --force")
    with_bucket = {"before": does(create_bucket), "after": drop_bucket}
    connection = "connection create -f connection.yaml --queue team1"
    disconnection = "connection delete timed --queue team1 --force"
    destination = does("destination create timed", stdin=WEBHOOK)
    without_destination = does("destination delete timed --force")
    rate, without_rate = "rate set v6e 1.22", "rate delete v6e"
    return [
        Row("cluster list"),
        Row("cluster describe"),
        Row("cluster health"),
        Row("cluster readiness"),
        Row("cluster use demo"),
        Row("cluster export"),
        Row("cluster export --format yaml"),
        changes(f"cluster create {same}", label="cluster create, no change"),
        changes("cluster create -f cluster.yaml", label="cluster create -f, no change"),
        Row("cluster create -f cluster.yaml --dry-run", why_missed=TEAMS_LAST),
        previews(f"cluster create {other}", label="cluster create --dry-run, new"),
        previews(f"cluster create-pathways {other}", label="cluster create-pathways --dry-run"),
        previews(
            f"cluster create-ray {other} --ray-version 2.39.0", label="cluster create-ray --dry-run"
        ),
        changes("cluster adapt"),
        changes("cluster update --cpu-limit 900", after=does("cluster update --cpu-limit 999")),
        in_google(
            "cluster update --maintenance-window 03:00",
            before=does("cluster update --maintenance-window 04:00"),
        ),
        in_google(
            f"cluster update --num-slices {slices + size}",
            label="cluster update, more slices",
            after=restore,
        ),
        in_google(
            "cluster release {pool} --force",
            before=idle_node,
            after=restore,
        ),
        previews("cluster upgrade --dry-run"),
        Row("cluster delete --dry-run", why_missed=IN_USE),
        Row("cluster validate --dry-run", why_missed=PROBES),
        Row("cluster cacheimage --tpu-type v5p-16 --docker-image python:3.10 --dry-run --offline"),
        changes(
            "cluster create -f more.yaml",
            label="cluster create -f, more queues",
            after=does(prune),
            waits=True,
            why_missed=TEAM,
        ),
        changes(
            prune,
            label="cluster create -f --prune, fewer queues",
            before=does("cluster create -f more.yaml"),
            why_missed=DEPARTURE,
        ),
        Row("node list"),
        changes(
            "node cordon {node}",
            before=idle_node,
            after=lambda: sandbox("node", "uncordon", chosen["node"]),
        ),
        changes("node uncordon {node}", before=cordoned),
        previews("node replace {node} --dry-run", before=idle_node),
        changes(queue, label="queue create", after=with_queue["after"], why_missed=TEAM),
        changes("queue update timed --description Timed", **with_queue),
        changes("queue update timed --state held", **with_queue),
        Row("queue update timed --description Timed --dry-run", **with_queue),
        Row("queue list"),
        Row("queue describe team0"),
        changes("queue delete timed --force", before=does(queue), why_missed=DEPARTURE),
        *lifecycle("preset", "preset create timed -f preset.yaml", "preset delete timed --force"),
        *lifecycle(
            "component",
            "component create timed -f component.yaml",
            "component delete timed --force",
        ),
        changes(connection, after=does(disconnection), why_missed=WITHDRAWAL),
        *lifecycle("connection", connection, disconnection, "--queue team1")[1:-1],
        changes(disconnection, before=does(connection), why_missed=WITHDRAWAL),
        *lifecycle(
            "secret",
            "secret set timed --key token --queue team1",
            "secret delete timed --queue team1 --force",
            "--queue team1",
            stdin="a-value",
        ),
        *lifecycle(
            "destination",
            "destination create timed",
            "destination delete timed --force",
            stdin=WEBHOOK,
        ),
        changes(
            "destination update timed --all-queues", before=destination, after=without_destination
        ),
        changes(rate, after=does(without_rate)),
        Row("rate list"),
        changes(without_rate, before=does(rate)),
        in_google(create_bucket, label="storage create", after=drop_bucket),
        changes(
            f"storage attach {BUCKET}",
            label="storage attach",
            before=does(create_bucket, detach),
            after=drop_bucket,
            why_missed=STORING,
        ),
        Row("storage list", **with_bucket),
        Row("storage ls timed:/", **with_bucket),
        Row("storage cp timed.txt timed:/", aim=NO_AIM, **with_bucket),
        changes(
            detach,
            before=does(create_bucket),
            after=does("storage delete timed --type gcsfuse --force"),
            why_missed=IN_USE,
        ),
        in_google(
            "storage delete timed --type gcsfuse --force", before=does(create_bucket, detach)
        ),
        previews("project setup --dry-run"),
        previews("project teardown --dry-run"),
        Row("project roles"),
        Row("quota v5p-16"),
        Row("doctor"),
        Row("audit"),
    ]
