"""The command reference and the man page, from `slipway --help -o json`.

Run this file to bring docs/commands.md up to date with the build.
"""

import json
import os
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# A flag that this many commands share is described before them all.
COMMON = 12


@dataclass(frozen=True)
class Flag:
    spellings: tuple[str, ...]
    value: str
    positional: bool
    help: str

    @property
    def forms(self) -> list[str]:
        named = (
            [*self.spellings[:-1], f"{self.spellings[-1]} {self.value}"] if self.spellings else []
        )
        return [self.value] * self.positional + [form.strip() for form in named]


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    flags: list[Flag]
    examples: list[str]


@dataclass(frozen=True)
class Section:
    command: Command
    own: list[Flag]
    # The flags described earlier, by the command that has them; "" is the common ones.
    borrowed: dict[str, list[str]]


def commands(slipway: Path) -> list[Command]:
    described = json.loads(subprocess.check_output([slipway, "--help", "-o", "json"]))
    for command in described:
        flags = (flag | {"spellings": tuple(flag["spellings"])} for flag in command["flags"])
        command["flags"] = [Flag(**flag) for flag in flags]
    return [Command(**command) for command in described]


def common_flags(every: list[Command]) -> list[Flag]:
    uses = Counter(flag for command in every for flag in command.flags if not flag.positional)
    return [flag for flag, count in uses.items() if count >= COMMON]


def sections(every: list[Command]) -> Iterator[Section]:
    homes = dict.fromkeys(common_flags(every), "")
    for command in every:
        section = Section(command, [], {})
        for flag in command.flags:
            if flag.positional or homes.setdefault(flag, command.name) == command.name:
                section.own.append(flag)
            else:
                section.borrowed.setdefault(homes[flag], []).append(flag.spellings[0])
        yield section


def link(name: str, label: str) -> str:
    return f"[`{label}`](#{name.replace(' ', '-')})"


def markdown_table(flags: list[Flag]) -> str:
    def cell(text: str) -> str:
        pieces = re.split("(`.*?`)", text)
        pieces[::2] = [re.sub(r"[*<\\]", r"\\\g<0>", piece) for piece in pieces[::2]]
        return "".join(pieces).replace("|", r"\|")

    rows = [(", ".join(f"`{form}`" for form in flag.forms), flag.help) for flag in flags]
    lines = [f"| {cell(forms)} | {cell(meaning)} |" for forms, meaning in rows]
    return "\n".join(["| Flag | Meaning |", "|---|---|", *lines]) if flags else ""


def markdown(every: list[Command]) -> str:
    def group_of(command: Command) -> str:
        return command.name.rpartition(" ")[0]

    index = [
        f"- {group} " + " ".join(link(each.name, each.name.split()[-1]) for each in members)
        for group, members in groupby(sorted(every, key=group_of), group_of)
    ]
    blocks = [
        "# Command reference",
        "`tools/with-env python packaging/reference.py` generates this page from the parser. "
        "[Command line](command-line.md) has the rules that all commands share. Most examples "
        "rely on the target that `cluster use` saved.",
        "\n".join(index).replace("-  ", "- "),
        "## Common flags",
        markdown_table(common_flags(every)),
    ]
    for section in sections(every):
        command = section.command
        examples = "\n".join(["```sh", *command.examples, "```"])
        blocks += [f"## {command.name}", f"{command.summary}.", examples]
        blocks.append(markdown_table(section.own))
        for home, flags in sorted(section.borrowed.items(), reverse=True):
            where = f"As in {link(home, home)}" if home else "[Common](#common-flags)"
            blocks.append(f"{where}: `{' '.join(flags)}`")
    return "\n\n".join(filter(None, blocks)) + "\n"


def roff(text: str) -> str:
    escapes = {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", "~": r"\(ti", "^": r"\(ha"}
    escapes["/"] = r"/\:"  # A long address may be broken there.
    return re.sub(r"(?m)^\.", r"\\&.", text.translate(str.maketrans(escapes)))


def roff_flags(flags: list[Flag]) -> list[str]:
    return [f".TP\n\\fB{roff(', '.join(flag.forms))}\\fR\n{roff(flag.help)}" for flag in flags]


def man_page(every: list[Command], version: str) -> str:
    lines = [
        f'.TH SLIPWAY 1 "" "slipway {version}"',
        ".nh\n.ad l",
        ".SH NAME",
        r"slipway \- get TPUs and GPUs on GKE, and run queued workloads on them",
        ".SH SYNOPSIS",
        r"\fBslipway\fR \fICOMMAND\fR [\fIFLAGS\fR]",
        ".SH COMMON FLAGS",
        *roff_flags(common_flags(every)),
        ".SH COMMANDS",
    ]
    for section in sections(every):
        command = section.command
        lines += [f".SS slipway {roff(command.name)}", roff(f"{command.summary}.")]
        lines += [".PP\n.RS\n.nf", *map(roff, command.examples), ".fi\n.RE"]
        lines += roff_flags(section.own)
        for home, flags in sorted(section.borrowed.items(), reverse=True):
            lines += [".PP", roff(f"{f'As in {home}' if home else 'Common'}: {' '.join(flags)}")]
    lines += [".SH SEE ALSO", "The manual, in share/doc/slipway of the installation."]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    programs = Path(os.environ.get("SLIPWAY_BIN", ROOT / "build" / "bin"))
    (ROOT / "docs" / "commands.md").write_text(markdown(commands(programs / "slipway")))
