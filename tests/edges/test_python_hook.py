"""The Python hook by itself: what it notes, and that a program cannot tell it is there."""

import os
import shutil
import subprocess
import sys
import textwrap

import pytest

from harness.cli import ROOT

# The hook is meant for any image, so it can be tried with other versions.
PYTHON = os.environ.get("SLIPWAY_HOOK_PYTHON", sys.executable)
# As much of JAX as decides how it exits. test_supervisor_hangs.py runs the real one.
DISTRIBUTED = """
import atexit, threading
class State:
    client = "connected"
    def shutdown(self):
        print("barrier")
atexit.register(lambda: State().shutdown())
"""
JAX = "import sys, jax._src.distributed\n"


class Hooked:
    def __init__(self, folder):
        self.folder, self.hook = folder, folder / "hook"
        (self.hook / "stacks").mkdir(parents=True)
        for module in (ROOT / "src" / "supervisor" / "progress").glob("*.py"):
            shutil.copy(module, self.hook)
        self.write("jax/_src/distributed.py", DISTRIBUTED)

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(textwrap.dedent(text))

    def run(self, program, *words, path="{hook}", typed=""):
        self.write("main.py", program)
        done = subprocess.run(
            [PYTHON, *(words or ["main.py"])],
            cwd=self.folder,
            env={"PYTHONPATH": path.format(hook=self.hook, folder=self.folder)},
            input=typed,
            capture_output=True,
            text=True,
        )
        return done.returncode, done.stdout, done.stderr

    def notes(self):
        """Without their process ids and times."""
        file = self.hook / "notes"
        lines = file.read_text().splitlines() if file.exists() else []
        return [" ".join(line.split()[1:3]) for line in lines]


@pytest.fixture
def hooked(tmp_path):
    return Hooked(tmp_path)


FAILURES = [
    ("1 / 0", "exception 1"),
    ("sys.excepthook = lambda *_: None\n1 / 0", "exception 1"),
    ("sys.exit(3)", "exit 3"),
    ("sys.exit('no data')", "exit 1"),
    ("try:\n  sys.exit(42)\nfinally:\n  print('tidy')", "exit 42"),
]


@pytest.mark.parametrize("words", [["main.py"], ["-m", "main"]], ids=["script", "module"])
@pytest.mark.parametrize(("program", "note"), FAILURES)
def test_a_failure_is_noted_and_changes_nothing(hooked, program, note, words):
    assert hooked.run(JAX + program, *words) == hooked.run(JAX + program, *words, path="")
    assert hooked.notes() == [note, "barrier", "passed"]


@pytest.mark.parametrize(
    "program",
    [
        "import traceback\ntry:\n  1 / 0\nexcept Exception:\n  traceback.print_exc()",
        "import code\ncode.InteractiveInterpreter().runsource('1 / 0')",
        "import threading\nthreading.Thread(target=sys.exit, args=[3]).start()",
        "sys.exit(0)",
        "sys.exit(256)",
        "try:\n  sys.exit(3)\nexcept SystemExit as error:\n  print(repr(error), error.code)",
        "try:\n  sys.exit(3)\nexcept SystemExit:\n  raise SystemExit(0)",
        "try:\n  sys.exit(3)\nexcept SystemExit as error:\n  error.code = 0\n  raise",
        "import pickle\ntry:\n  sys.exit(3)\nexcept SystemExit as error:\n"
        "  print(pickle.loads(pickle.dumps([error, sys.exit]))[0].code)",
        "import cmd, threading\nprint(type(cmd.__loader__), type(threading.__spec__.loader))",
        "print(sys.path[1:], sys.excepthook is sys.__excepthook__)",
    ],
)
def test_a_program_that_succeeds_is_left_alone(hooked, program):
    assert hooked.run(JAX + program) == hooked.run(JAX + program, path="")
    assert hooked.notes() == []
    assert not list((hooked.hook / "stacks").iterdir())


def test_a_failed_program_does_all_its_work_at_exit_before_the_barrier(hooked):
    program = """
        import atexit, threading
        atexit.register(print, "registered before JAX")
        import jax._src.distributed
        atexit.register(print, "registered after JAX")
        threading.Thread(target=lambda: (threading.main_thread().join(), print("thread"))).start()
        raise ValueError
    """
    said = hooked.run(program)[1].splitlines()
    assert said == ["thread", "registered after JAX", "registered before JAX", "barrier"]


@pytest.mark.parametrize(
    ("program", "notes"),
    [
        ("import pdb, code", set()),
        ("import pdb\npdb.set_trace()\nprint()", {"debugger"}),
        ("import code\ncode.interact()", {"debugger"}),
        ("import pydevd", {"debugger"}),
    ],
)
def test_a_debugger_is_noted_once_it_is_used(hooked, program, notes):
    hooked.write("pydevd.py", "")
    assert hooked.run(program, typed="c\n")[0] == 0
    assert set(hooked.notes()) == notes


@pytest.mark.parametrize("own", ["print('own')\nmark = 7", "import missing", "1 / 0"])
def test_the_images_own_sitecustomize_still_runs(hooked, own):
    hooked.write("site/sitecustomize.py", own)
    program = "import sys\nprint(getattr(sys.modules.get('sitecustomize'), 'mark', None))"
    alone = hooked.run(program, path="{folder}/site")
    assert hooked.run(program, path="{hook}:{folder}/site") == alone
    assert alone != (0, "None\n", "")


def test_extending_an_unset_path_still_adds_the_working_folder(hooked):
    hooked.write("tools/show.py", "import sys\nprint(sys.path)")
    expected = hooked.run("", "tools/show.py", path=":/lib")
    assert hooked.run("", "tools/show.py", path="{hook}/.:/lib") == expected
    assert hooked.run("", "tools/show.py", path="{hook}/.") == hooked.run(
        "", "tools/show.py", path=""
    )


def test_a_hook_that_cannot_write_says_nothing(hooked):
    (hooked.hook / "stacks").rmdir()
    (hooked.hook / "notes").mkdir()
    assert hooked.run(JAX + "1 / 0") == hooked.run(JAX + "1 / 0", path="")
