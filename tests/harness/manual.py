"""The pages of the manual, and the code in them."""

import re
import shlex

from harness.cli import ROOT

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


def slipway_lines(text):
    """The words of each slipway command in the page's shell blocks and transcripts."""
    typed = [re.findall(r"^\$ (.*)", block, re.M) for block in blocks(text, "console")]
    scripts = [block.replace("\\\n", " ").splitlines() for block in blocks(text, "sh")]
    for line in (line for lines in [*scripts, *typed] for line in lines):
        for command in line.split(" && "):
            if command.startswith("slipway "):
                yield shlex.split(command, comments=True)[1:]


def quick_start():
    """Its commands as one script, up to where they need a cloud."""
    in_sandbox, _ = (DOCS / "quick-start.md").read_text().split("## Move to GKE")
    return "".join(blocks(in_sandbox, "sh"))
