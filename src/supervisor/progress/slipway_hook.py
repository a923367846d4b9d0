"""Tells slipway's supervisor what only Python knows, with no change to the program.

It runs in Python 3.6 and later, and imports only what is built in, so that it costs next to
nothing. hook.cpp reads what it writes: lines in `notes`, and stacks in a file for each process.
"""

import atexit
import faulthandler
import os
import sys
import time
from _thread import start_new_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from collections.abc import Callable
    from typing import Any
else:
    # `signal` would bring in `enum`.
    import _signal as signal

# Real-time signals, far from both ends of their range, where libraries take theirs.
ASK_PYTHON = 52
ASK_FAULTHANDLER = 53


class Hook:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.stacks = -1
        self.lacks_listener = False
        self.has_failed = False
        self.barrier: "Callable[[], None] | None" = None  # noqa: UP037

    def note(self, text: str) -> None:
        append(os.path.join(self.folder, "notes"), f"{os.getpid()} {text}\n", os.O_CREAT)

    def stacks_path(self) -> str:
        return os.path.join(self.folder, "stacks", str(os.getpid()))

    def offer_stacks(self) -> None:
        """The supervisor signals only a process that holds its own file open, as the file says."""
        try:
            flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_TRUNC
            stacks = os.open(self.stacks_path(), flags, 0o600)
            if stacks <= 2:
                # It would pass for a standard stream that the program was started without.
                os.close(stacks)
                return
            self.stacks = stacks
            faulthandler.register(ASK_FAULTHANDLER, stacks, all_threads=True)
            signal.signal(ASK_PYTHON, self.write_stacks)
            signal.siginterrupt(ASK_PYTHON, False)
            os.write(stacks, f"{stacks}\n".encode())
            self.lacks_listener = True
        except Exception:
            pass

    def write_stacks(self, *_: object) -> None:
        """Holding the interpreter's lock, this cannot meet a frame that a thread is changing."""
        try:
            os.write(self.stacks, b"begin\n")
            faulthandler.dump_traceback(self.stacks, all_threads=True)
            os.write(self.stacks, b"end\n")
        except Exception:
            pass

    def start_listener(self) -> None:
        """Once a program has threads, reading them without the lock can crash it. A main thread
        that waits for the chips runs no handler, so a thread of the hook's answers for it."""
        if self.lacks_listener:
            self.lacks_listener = False
            start_new_thread(attempt, (self.listen,))

    def listen(self) -> None:
        # The program's own signals must go to its own threads.
        signal.pthread_sigmask(signal.SIG_BLOCK, [*range(1, 32), *range(34, signal.NSIG)])
        thread = os.path.basename(os.readlink("/proc/thread-self"))
        append(self.stacks_path(), f"listener {thread}\n")
        while True:
            signal.sigwait([ASK_PYTHON])
            self.write_stacks()

    def watch_threads(self, threading: "Any") -> None:
        # Python waits for the program's threads before anything that is registered to run at exit.
        precede(threading, "_shutdown", self.look_for_exception)
        precede(threading.Thread, "start", self.start_listener)

    def after_fork(self) -> None:
        self.has_failed = False
        self.barrier = None
        self.offer_stacks()

    def fail(self, kind: str, code: int) -> None:
        if not self.has_failed and not sys.flags.inspect:
            self.has_failed = True
            self.note(f"{kind} {code} {int(time.time() * 1000)}")

    def look_for_exception(self) -> None:
        """Python keeps an uncaught exception whatever sys.excepthook has become."""
        frame = getattr(getattr(sys, "last_traceback", None), "tb_frame", None)
        # Test runners and consoles keep those that they caught in the same place.
        if frame is None or frame.f_back is not None or hasattr(sys, "ps1"):
            return
        if frame.f_globals.get("__name__") in ("__main__", "runpy"):
            self.fail("exception", 1)

    def watch_exit(self) -> None:
        """Python keeps nothing of a SystemExit, but reads its code once no frame is left."""
        real_exit = sys.exit
        threading = sys.modules["threading"]

        def read_code(error: SystemExit) -> "Any":
            code = error.__dict__["code"]
            if sys._getframe().f_back is None and code is not None:
                status = code % 256 if isinstance(code, int) else 1
                if status != 0:
                    self.fail("exit", status)
            return code

        members = {
            "__module__": "builtins",
            "__reduce__": lambda error: (SystemExit, error.args),
            "code": property(read_code, lambda error, code: error.__dict__.update(code=code)),
        }
        watched_exit = type("SystemExit", (SystemExit,), members)

        def exit(status: "Any" = None) -> "Any":
            is_failure = isinstance(status, (int, str)) and status != 0
            if not is_failure or threading.get_ident() != threading.main_thread().ident:
                real_exit(status)
            error = watched_exit(status)
            error.code = status
            raise error

        exit.__module__, exit.__qualname__, exit.__doc__ = "sys", "exit", real_exit.__doc__
        sys.exit = exit

    def watch_jax(self, distributed: "Any") -> None:
        """A failed process enters the exit barrier last of all, so that ending it loses no work."""
        shut_down = distributed.State.shutdown

        def shutdown(state: "Any", *args: "Any", **options: "Any") -> "Any":
            if not self.has_failed or getattr(state, "client", None) is None:
                return shut_down(state, *args, **options)
            self.barrier = lambda: shut_down(state, *args, **options)
            return None

        distributed.State.shutdown = shutdown
        self.watch_exit()

    def at_exit(self) -> None:
        """Having been registered first, it runs after the program's own work at exit."""
        self.look_for_exception()
        if self.barrier is not None:
            for stream in (sys.stdout, sys.stderr):
                attempt(lambda stream=stream: stream.flush())
            # A crash handler would bury the exception under native frames.
            attempt(lambda: signal.signal(signal.SIGABRT, signal.SIG_DFL))
            self.note("barrier")
            try:
                self.barrier()
            finally:
                self.note("passed")
        attempt(lambda: os.unlink(self.stacks_path()))


def append(path: str, text: str, flags: int = 0) -> None:
    try:
        file = os.open(path, os.O_WRONLY | os.O_APPEND | flags, 0o600)
        try:
            os.write(file, text.encode())
        finally:
            os.close(file)
    except OSError:
        pass


def attempt(action: "Callable[..., object]") -> None:
    try:  # noqa: SIM105 (contextlib is slow to import)
        action()
    except Exception:
        pass


def precede(owner: "Any", name: str, action: "Callable[[], None]") -> None:
    function = getattr(owner, name)

    def preceded(*args: "Any", **options: "Any") -> "Any":
        attempt(action)
        return function(*args, **options)

    preceded.__dict__["__wrapped__"] = function
    setattr(owner, name, preceded)


class Loader:
    """Stands in for a module's loader until the module runs, and then adjusts the module."""

    def __init__(self, loader: "Any", adjust: "Callable[[Any], None]") -> None:
        self.loader = loader
        self.adjust = adjust

    def __getattr__(self, name: str) -> "Any":
        return getattr(object.__getattribute__(self, "loader"), name)

    def exec_module(self, module: "Any") -> None:
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        attempt(lambda: self.adjust(module))


class Finder:
    """Imports nothing that the program would not, and has a few modules adjusted if it does."""

    def __init__(self, adjustments: "dict[str, Callable[[Any], None]]") -> None:
        self.adjustments = adjustments

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        # While it is out of the table, asking the other finders cannot lead back here.
        adjust = self.adjustments.pop(name, None)
        if adjust is None:
            return None
        try:
            for finder in list(sys.meta_path):
                spec = (
                    finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
                )
                if spec is not None:
                    if hasattr(spec.loader, "exec_module"):
                        spec.loader = Loader(spec.loader, adjust)  # type: ignore[assignment]
                    return spec
            return None
        finally:
            self.adjustments[name] = adjust

    def invalidate_caches(self) -> None:
        pass


def start(folder: str) -> None:
    hook = Hook(folder)
    hook.offer_stacks()
    atexit.register(hook.at_exit)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=hook.after_fork)

    def debugging() -> None:
        hook.note("debugger")

    adjustments: dict[str, Callable[[Any], None]] = {
        "threading": hook.watch_threads,
        "jax._src.distributed": hook.watch_jax,
        # pdb and its kin, jax.debug.breakpoint, code.interact, and debugpy.
        "bdb": lambda module: precede(module.Bdb, "reset", debugging),
        "cmd": lambda module: precede(module.Cmd, "cmdloop", debugging),
        "code": lambda module: precede(module.InteractiveConsole, "interact", debugging),
        "pydevd": lambda _: debugging(),
    }
    for name, adjust in adjustments.items():
        if name in sys.modules:
            attempt(lambda name=name, adjust=adjust: adjust(sys.modules[name]))
    sys.meta_path.insert(0, Finder(adjustments))
