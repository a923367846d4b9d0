"""docs/xpk-compatibility.md against the rules that allow differences."""

import re
from pathlib import Path

import pytest

from harness import allowed
from harness.differences import MANUAL, Rules, exactly, plain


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
