"""Logs of hundreds of workers over HTTP/2, long logs as JSON, and streams that fall silent."""

import contextlib
import json
import threading

import pytest

from harness.cli import eventually
from harness.fleet import Fleet
from harness.many_logs import ManyLogs, Tally, build_front, status_of


@pytest.fixture(scope="module")
def front(tmp_path_factory):
    return build_front(tmp_path_factory.mktemp("front"))


@contextlib.contextmanager
def following(logs):
    """Once every worker's stream is open."""
    tally = Tally()
    with logs.start("--all", "--follow") as follower:
        try:
            tally.read_until(follower, lambda: len(tally.started) == logs.count)
            eventually(lambda: logs.state()["following"] == logs.count)
            yield follower, tally
        finally:
            follower.kill()


def test_more_workers_than_files_are_followed_by_few_threads_and_connections(tmp_path, front):
    with ManyLogs(tmp_path, front, slices=17) as logs:
        logs.slipway.program[:0] = ["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh"]
        with following(logs) as (follower, tally):
            # Several times the window with which a stream begins.
            logs.state(lines=250)
            tally.read_until(follower, lambda: tally.total == logs.count * 250)
            assert status_of(follower, "Threads") < 50
            assert logs.state()["connections"] < 10
            logs.end_run()
            rest, notes = follower.communicate()
    assert (follower.returncode, rest, "cut short" in notes) == (0, "", False)
    assert set(tally.due.values()) == {250}


def test_all_logs_as_json_are_one_document(tmp_path, front):
    with ManyLogs(tmp_path, front, slices=1) as logs:
        logs.state(lines=700)
        output, _ = logs.start("--all", "-o", "json").communicate()
    entries = json.loads(output)
    assert len(output) > 1 << 20
    assert output == json.dumps(entries, indent=2) + "\n"
    assert len(entries) == 1 + 350 + 350 * logs.count
    assert [len(it["workers"]) for it in entries[:4]] == [16, 16, 1, 1]


@pytest.fixture
def one_log(slipway, tmp_path):
    """Starts `logs -o json` of a pod whose log is asked of the given function."""

    class OneLog(Fleet):
        def answer(self, request):
            return self.log(request) if request.path.endswith("/log") else super().answer(request)

    with OneLog() as fleet:
        fleet.run("w", 2, ["pool"])

        def start(log):
            fleet.log = log
            words = ("workload", "logs", "w", "--context=scripted", "-o=json")
            return slipway.start(*words, **fleet.context(tmp_path))

        yield start


def log_of(count):
    lines = ["XPK Start: now", *(f"{it:01000}" for it in range(count))]
    return "".join(f"2026-01-01T00:00:00Z {it}\n" for it in lines).encode()


def test_a_long_array_begins_before_its_log_ends(one_log):
    has_begun = threading.Event()

    def log(_):
        yield log_of(2000)
        has_begun.wait()

    with one_log(log) as reader:
        try:
            first = reader.stdout.readline()
        finally:
            has_begun.set()
        assert len(json.loads(first + reader.stdout.read())) == 2001


def test_stdout_is_one_document_however_late_a_log_fails(one_log):
    def read_cut_off(count):
        with one_log(lambda _: (200, log_of(count), {"Content-Length": 10**9})) as reader:
            output, notes = reader.communicate()
        assert (reader.returncode, notes.count("error: ")) == (1, 1)
        return json.loads(output)

    assert "no answer" in read_cut_off(2)["error"]["what"]
    *lines, last = read_cut_off(2000)
    assert (len(lines), last["line"], "no answer" in last["gap"]) == (2001, "", True)


def test_a_log_is_asked_for_again_after_a_passing_refusal(one_log):
    replies = [(503, {}), (200, log_of(0))]
    output, _ = one_log(lambda _: replies.pop(0)).communicate()
    assert [it["line"] for it in json.loads(output)] == ["XPK Start: now"]
    output, _ = one_log(lambda _: (200, b"")).communicate()
    assert output == "[]\n"


@pytest.mark.exhaustive
def test_a_silent_stream_is_opened_again_only_if_it_has_missed_a_line(tmp_path, front):
    with ManyLogs(tmp_path, front, slices=1) as logs, following(logs) as (follower, tally):
        logs.state(muted=3, lines=2)
        tally.read_until(follower, lambda: tally.total == 2 * logs.count)
        eventually(lambda: logs.state()["checks"] >= logs.count)
        logs.state(lines=4)
        tally.read_until(follower, lambda: tally.total == 4 * logs.count)
        assert logs.state()["follows"] == logs.count + 3


@pytest.mark.exhaustive
def test_a_connection_that_stays_open_but_is_dead_is_replaced(tmp_path, front):
    with ManyLogs(tmp_path, front, slices=1) as logs, following(logs) as (follower, tally):
        before = logs.state()["connections"]
        logs.state(frozen=before, lines=2)
        tally.read_until(follower, lambda: tally.total == 2 * logs.count)
        assert logs.state()["connections"] == before + 1
