"""Compares our objects with a peer's, allowing only the differences that a rule names."""

import re
from collections.abc import Callable
from typing import NamedTuple

from harness.cli import ROOT

MANUAL = (ROOT / "docs" / "xpk-compatibility.md").read_text()


def plain(text):
    return text.replace("`", "").lower()


def without_empties(value):
    if isinstance(value, list):
        return [without_empties(item) for item in value]
    if not isinstance(value, dict):
        return value
    cleaned = {key: without_empties(child) for key, child in value.items()}
    return {key: child for key, child in cleaned.items() if child not in (None, {}, [])}


def differences(ours, theirs, pointer=""):
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in sorted(ours.keys() | theirs.keys()):
            step = key.replace("~", "~0").replace("/", "~1")
            yield from differences(ours.get(key), theirs.get(key), f"{pointer}/{step}")
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            yield from differences(*pair, f"{pointer}/{index}")
    elif ours != theirs:
        yield pointer, ours, theirs


class Rule(NamedTuple):
    reason: str
    allows: Callable[[object, object], bool] = lambda *_: True
    # A pattern that the request must hold.
    only_for: str = ""


class Rules:
    """Maps the pattern of a JSON pointer to its reason, or to the fields of a Rule."""

    def __init__(self, rules, manual=MANUAL):
        self.rules = {p: Rule(*r) if type(r) is tuple else Rule(r) for p, r in rules.items()}
        self.unused = set(rules)
        for reason, *_ in self.rules.values():
            assert plain(reason) in plain(manual), f"the manual must say: {reason}"

    def unexplained(self, ours, theirs, root="", request=""):
        for pointer, mine, other in differences(*map(without_empties, (ours, theirs)), root):
            allowing = {
                pattern
                for pattern, rule in self.rules.items()
                if re.fullmatch(pattern, pointer)
                and re.search(rule.only_for, request)
                and rule.allows(mine, other)
            }
            self.unused -= allowing
            if not allowing:
                yield f"{pointer}: ours is {mine!r}, theirs is {other!r} {request}"

    def check(self, ours, theirs, root="", request=""):
        found = list(self.unexplained(ours, theirs, root, request))
        assert not found, "\n".join(found)

    def assert_all_used(self):
        assert not self.unused, f"no difference needs these rules: {self.unused}"


def only_ours(_, theirs):
    return theirs is None


def only_theirs(ours, _):
    return ours is None


def exactly(ours, theirs):
    return lambda *values: values == (ours, theirs)
