"""The manual against the code, and against the rules that allow differences from xpk."""

import itertools
import re
from pathlib import Path

import pytest

from harness import allowed
from harness.cli import ROOT
from harness.differences import MANUAL, Rules, exactly, plain
from harness.manual import DOCS, PAGES


def test_each_compared_difference_in_the_manual_has_a_rule():
    compared = MANUAL.split("## Requests and objects")[1]
    reasons = set(re.findall(r"\| ([^|]+)\. \|$", compared, re.M))
    assert len(reasons) > 30
    files = [Path(allowed.__file__), *Path(__file__).parent.glob("test_*.py")]
    rules = plain("".join(file.read_text() for file in files))
    assert [reason for reason in reasons if f'"{plain(reason)}"' not in rules] == []


def test_a_rule_needs_its_reason_in_the_manual():
    with pytest.raises(AssertionError, match="must say"):
        Rules({"/a": "a reason that nobody wrote down"})


def test_a_rule_allows_only_its_own_difference_and_must_be_needed():
    rules = Rules({"/a": (allowed.DEFAULT, exactly(1, 2))})
    assert len(list(rules.unexplained({"a": 1, "b": 1}, {"a": 3}))) == 2
    with pytest.raises(AssertionError, match="no difference needs"):
        rules.assert_all_used()
    rules.check({"a": 1}, {"a": 2})
    rules.assert_all_used()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_each_link_leads_somewhere_and_the_readme_has_one_to_each_page():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in DOCS.glob("*.md") if f"(docs/{page.name})" not in readme] == []


def expanded(name):
    """As a shell expands a.{b,c}."""
    parts = [part.split(",") for part in re.split("[{}]", name)]
    return map("".join, itertools.product(*parts))


def test_each_role_and_permission_that_the_code_names_is_on_the_page_of_permissions():
    code = "".join(file.read_text() for file in (ROOT / "src").rglob("*.cpp"))
    strings = " ".join(re.findall(r'"((?:[^"\\\n]|\\.)*)"', code))
    services = "aiplatform|artifactregistry|compute|container|iam|monitoring|serviceusage|storage"
    permissions = re.findall(rf"\b(?:{services}|resourcemanager)\.\w+s\.\w+", strings)
    named = {*re.findall(r"roles/[\w.]*\w", strings), *permissions}
    named = {name for name in named if not name.endswith((".com", ".io", "roles/container"))}
    assert len(named) > 40
    spans = re.findall("`(.*?)`", (DOCS / "permissions.md").read_text())
    assert named - {name for span in spans for name in expanded(span)} == set()
