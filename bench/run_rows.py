"""The rows of every_command.py that are about runs, and the cluster that all its rows share."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from command_row import CHANGES, Row

from harness.cli import eventually

SLICES, QUEUES, RUNS = 3, 2, 10
NO_CHIPS = ("--device-type", "cpu")
READY = "--docker-image python:3.10 --command 'sleep 3600'"
JOB = f"--tpu-type v5p-16 {READY}"
FILE = """kind: component
name: file
hardware: {type: v5p-16}
run: {kind: job, container: {image: "python:3.10", command: [sleep, "3600"]}}
"""

LOCAL = "It manages the sandbox on this machine, and asks neither Google nor a cluster."
WITHOUT_ROW = {
    **{f"sandbox {it}": LOCAL for it in ("up", "down", "status", "reset", "fetch")},
    **{f"sandbox {it}": LOCAL for it in ("inject", "reserve")},
    "ops artifacts": "It is the search of `ops statuses`, and then `storage ls` or `storage cp`.",
    "GET api/validation": "It needs a validation, which takes minutes, and reads one ConfigMap.",
}

REPLACING = (
    "The new JobSet is checked before the old is deleted, and is made once the old pods have gone."
)
REJECTING = "The verdict is stored, then the run is deleted, and only then is its end recorded."
BY_UUID = "The uuid leads to the record, that to the JobSet, and that to Kueue's Workload."
NO_NAME = "No index has each user's latest run, so the queues and then the whole history are read."
FAILED = "Which logs tell the cause depends on the pods, the events and Kueue's Workload."
IN_LINE = "Its place depends on all the Workloads, and the few that are shown are then named."
RECORDING = "Where it finds news of a run, it then writes that to the run's record."
STATUS_FIRST = "It records the run's status, which takes Kueue's Workload, before it reads the log."
STARTING = "It learns what the user may see before it watches that, once for all its requests."
PRICES = "Until it is cached, Google's price catalog is read page by page."
FIRST_SEARCH = "The first search learns which namespaces are teams'. The next one guesses."
FIT = "The fit is checked against the node pools and the queues that lend quota."
EVENTS = "Events cannot be selected by a run, and one list costs the server less than many."
QUEUE_LIST = "Only the list of queues tells which of them a namespace belongs to."


def grow(sandbox, before, size):
    """Most of the other runs wait for `train`, since a pod would take the cores from the rows."""
    slices = ("--tpu-type=v5p-16", f"--num-slices={SLICES * size}")
    sandbox("cluster", "create", *slices, "--spot", "--force", timeout=900)
    if not before:
        sandbox.submit("train", "echo began; sleep 36000")
        sandbox.submit("done", "true", hardware=NO_CHIPS)
        sandbox.submit("failed", "echo oh; exit 3", hardware=NO_CHIPS)
        sandbox("workload", "serve", "web", *NO_CHIPS, *serving())
        sandbox("preset", "create", "gated", "-f", written(sandbox, "g.yaml", "isApproved: false"))
    for number in range(QUEUES * before, QUEUES * size):
        sandbox("queue", "create", f"team{number}", "--borrow=v5p-16=1")
    if not before:
        sandbox.submit("teams", "sleep 36000", "--queue=team0", "--after=train")
    with ThreadPoolExecutor(2) as pool:
        names = (f"other{number}" for number in range(RUNS * before, RUNS * size))
        list(pool.map(lambda name: sandbox.submit(name, "true", "--after=train"), names))
    for name, status in [("train", "Running"), ("web", "Running"), ("done", "Succeeded")]:
        sandbox.await_workload(name, status=status)
    sandbox.await_workload("failed", status="Failed")
    sandbox.await_log("train", "began")
    sandbox("ops", "ls")


def serving():
    return "--docker-image=python:3.10", "--port=8000", "--command=python3 -m http.server 8000"


def written(sandbox, name, text):
    path = sandbox.folder / "user" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def rows(sandbox, size):
    written(sandbox, "file.yaml", FILE)
    written(sandbox, "code/train.py", "print(1)")

    # A name keeps its ledgers, which would count as growth at the next size.
    timed = f"timed{size}"

    def identity(name):
        return lambda: sandbox.json("ops", "get", name)

    def submitted(*flags, status):
        def submit():
            eventually(lambda: not sandbox.pods(timed))
            sandbox.submit(timed, "sleep 3600", *flags)
            sandbox.await_workload(timed, status=status)
            if status == "Running":
                eventually(lambda: sandbox.json("ops", "get", timed)["attempts"])
            return sandbox.json("ops", "get", timed)

        return submit

    def suspended():
        submitted(status="Running")()
        sandbox("workload", "suspend", timed)

    def remove(name=timed):
        """With its record, so that no row finds the earlier rows' runs under its name."""
        for run in sandbox.json("ops", "ls", "--query", f"name:{name}"):
            sandbox("ops", "delete", run["uuid"] or run["id"], "-y")

    def rerun_once():
        running()
        sandbox("workload", "rerun", timed)

    running = submitted(status="Running")
    parked = submitted("--preset=gated", status="AwaitingApproval")
    queued = submitted(f"--num-slices={SLICES * size}", status="Queued")
    reads = partial(Row, is_about_one_run=True)
    changes = partial(Row, aim=CHANGES, is_about_one_run=True, after=remove)
    submits = partial(changes, why_it_grows=FIT)
    previews = partial(reads, why_it_grows=FIT)
    gcluster = "--name timed --image python:3.10 --command true"
    gcluster += " --compute-type ct5p-hightpu-4t --topology 2x2x2"
    create = "workload create --workload timed"
    serve = "workload serve timed --device-type cpu " + READY
    again = {"before": identity("train")}
    listed = [
        submits(f"{create} {JOB}", label="workload create"),
        submits(f"{create} {JOB}", label="xpk workload create", program="xpk"),
        previews(f"{create} {JOB} --dry-run", label="workload create --dry-run"),
        submits(f"{create} {READY}", label="workload create, no device"),
        previews(f"{create} {READY} --dry-run", label="workload create --dry-run, no device"),
        submits(
            f"{create}-team {JOB} --queue team0",
            label="workload create --queue",
            after=partial(remove, f"{timed}-team"),
        ),
        submits(f"{create} {JOB} --after train", label="workload create --after"),
        submits(f"{create} {JOB} --idempotency-key k", label="workload create --idempotency-key"),
        submits(f"{create} {JOB} -HP lr=choice:[1,2]", label="workload create, a sweep"),
        submits(
            f"{create} --tpu-type v5p-16 --command true --script-dir code",
            label="workload create, a folder",
        ),
        submits(
            f"{create} {JOB} --force",
            label="workload create, replacing",
            before=running,
            why_missed=REPLACING,
        ),
        previews(
            f"workload create-pathways --workload timed {JOB} --dry-run"
            " --pathways-head-pool default-pool",
            label="workload create-pathways --dry-run",
        ),
        submits(serve, label="workload serve", waits=True),
        Row("workload list"),
        Row("workload list", program="xpk"),
        Row("workload list -A"),
        reads("workload why train", why_it_grows=EVENTS),
        reads("workload why done"),
        reads("workload why failed", why_missed=FAILED, why_it_grows=EVENTS),
        reads(
            "workload why timed",
            label="workload why, queued",
            before=queued,
            after=remove,
            why_missed=IN_LINE,
            why_it_grows=IN_LINE,
        ),
        reads("workload describe train", why_missed=PRICES, why_it_grows=EVENTS),
        reads("workload describe web", why_it_grows=EVENTS),
        reads("workload logs train"),
        reads("workload logs train --all"),
        reads("workload stacks train"),
        reads("workload wait done"),
        reads("workload exec train -- true", aim=CHANGES),
        reads("workload cp file.yaml train:/tmp/file.yaml", aim=CHANGES),
        reads("workload port-forward train 0:6006", until="127.0.0.1"),
        changes(
            "workload rerun timed --command 'sleep 3599'",
            before=rerun_once,
            why_it_grows=QUEUE_LIST,
        ),
        changes("workload suspend timed", before=running, waits=True),
        changes("workload resume timed", before=suspended),
        changes("workload delete timed", before=running),
        changes("workload delete --workload timed", program="xpk", before=parked),
        submits(f"job submit {gcluster}", label="job submit"),
        Row("job list"),
        reads("job logs train"),
        changes("job cancel timed", before=parked),
        Row("job inspect --name train"),
        Row("job config show"),
        submits("run -f file.yaml", after=partial(remove, "file")),
        submits("run -f file.yaml -q team0", after=partial(remove, "file")),
        previews("check -f file.yaml -q team0"),
        Row("ops ls", before=lambda: sandbox("ops", "ls"), why_missed=RECORDING),
        reads("ops get train", **again),
        reads("ops get done"),
        reads("ops get web", before=identity("web")),
        reads(
            "ops get teams",
            before=identity("teams"),
            why_missed=FIRST_SEARCH,
            why_it_grows=QUEUE_LIST,
        ),
        reads("ops get {uuid}", **again, why_missed=BY_UUID),
        reads("ops get", why_missed=NO_NAME, why_it_grows=NO_NAME),
        reads("ops statuses train", **again),
        reads("ops logs train --no-follow", **again, why_missed=STATUS_FIRST),
        changes("ops approve timed", before=parked),
        changes("ops reject timed --reason no", before=parked, why_missed=REJECTING),
        changes("ops prioritize timed --priority low", before=queued),
        changes("ops stop timed -y", before=parked),
        changes("ops delete timed -y", before=parked),
        changes(
            "ops restart timed -y", before=running, why_missed=REPLACING, why_it_grows=QUEUE_LIST
        ),
        Row("usage"),
        Row("info"),
        Row("inspector --workload train"),
        Row("config get project-id"),
        Row("config set zone us-east5-a"),
        Row("devices"),
        Row("auth token --project local"),
        Row("completion bash"),
        Row("version"),
        Row("dashboard", until="127.0.0.1", why_missed=STARTING),
        Row("ops dashboard", until="127.0.0.1", why_missed=STARTING),
        Row("GET api/about"),
        Row("GET api/board?at_once=1"),
        Row("GET api/use?since=1h"),
        Row("GET api/history"),
        Row("GET api/usage?since=7d&by=queue"),
        reads("GET api/run?id={id}", **again, why_it_grows=EVENTS),
        reads("GET api/logs?id={id}", **again),
        reads("POST api/stacks?id={id}", **again),
        reads("GET api/review?id={id}", before=parked, after=remove),
        changes("POST api/approve?id={id}", before=parked),
        changes("POST api/stop?id={id}", before=parked),
    ]
    return [replace(it, label=it.name, line=it.line.replace("timed", timed)) for it in listed]
