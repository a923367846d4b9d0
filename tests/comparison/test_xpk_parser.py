"""Walks xpk's own parser: every command and flag is accepted here, and has an effect."""

import json
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import pytest

import harness
from harness.peers import cached, xpk_environment


def xpk_commands():
    walker = Path(harness.__file__).with_name("xpk_parser.py")

    # These add flags. Only the parser is built, so nothing is downloaded.
    switches = {"SUB_SLICING_ENABLED": "true", "DEPENDENCY_AUTO_DOWNLOAD": "true"}

    def walk():
        with tempfile.TemporaryDirectory() as home:
            env = xpk_environment(Path(home)) | switches
            return subprocess.check_output([sys.executable, "-P", walker], env=env, text=True)

    return json.loads(cached(["xpk-parser", version("xpk"), walker.read_text(), switches], walk))


COMMANDS = xpk_commands()


def value_for(flag):
    return [] if flag["is_switch"] else [(flag["choices"] or ["x"])[0]]


def test_the_walk_finds_all_of_xpk():
    assert len(COMMANDS) == 22
    assert sum(map(len, COMMANDS.values())) > 450


@pytest.mark.parametrize("command", COMMANDS)
def test_every_spelling_is_accepted(slipway, command):
    words = []
    for flag in COMMANDS[command]:
        for spelling in flag["spellings"]:
            words += [spelling, *value_for(flag), "=".join([spelling, *value_for(flag)])]
    # The words are read in order, so --help is reached only if all before it are understood.
    result = slipway(*command.split(), *words, "--help")
    assert f"slipway {command} " in result.stdout
    assert "is taken as" not in result.stderr
    slipway(*command.split(), *words, "--unheard-of", "--help", expect=2)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_abbreviation_means_what_it_means_to_xpk(slipway, command):
    words, notes = [], []
    for flag in COMMANDS[command]:
        for prefix, spelling in flag["prefixes"]:
            # People who type this one mean a service account, so it is refused.
            if prefix != "--sa":
                words += [prefix, *value_for(flag)]
                notes.append(f"{prefix} is taken as {spelling}")
    assert slipway(*command.split(), *words, "--help").stderr.splitlines() == notes
