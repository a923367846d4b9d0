"""Runs a program in a pseudo-terminal, as a person would."""

import contextlib
import fcntl
import os
import struct
import subprocess
import termios
import threading

from harness.cli import eventually


class Terminal:
    def __init__(self, words, env):
        self.keyboard, self.device = os.openpty()
        self.settings_before = termios.tcgetattr(self.device)
        self.resize(24, 80)
        self.screen = b""
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.device)
        # setsid makes it the program's own terminal, which then tells it of a new size.
        self.process = subprocess.Popen(["setsid", "--ctty", *map(str, words)], env=env, **streams)
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self):
        with contextlib.suppress(OSError):
            while shown := os.read(self.keyboard, 65536):
                self.screen += shown

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.device)

    def resize(self, rows, columns):
        fcntl.ioctl(self.keyboard, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, keys):
        os.write(self.keyboard, keys.encode())

    def await_text(self, text):
        eventually(lambda: text.encode() in self.screen)

    def is_as_it_was(self):
        return termios.tcgetattr(self.keyboard) == self.settings_before
