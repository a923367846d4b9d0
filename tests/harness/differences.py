"""Compares our objects with a peer's, allowing only the differences that a rule names."""

import re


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


class Rules:
    """Maps a JSON pointer to its reason, or to its reason and a test of (ours, theirs)."""

    def __init__(self, rules):
        self.rules = {p: r if type(r) is tuple else (r, lambda *_: True) for p, r in rules.items()}
        self.unused = set(rules)

    def check(self, ours, theirs, root=""):
        for pointer, mine, other in differences(*map(without_empties, (ours, theirs)), root):
            matching = [rule for rule in self.rules if re.fullmatch(rule, pointer)]
            allowed = matching and self.rules[matching[0]][1](mine, other)
            assert allowed, f"{pointer}: ours is {mine!r}, theirs is {other!r}"
            self.unused.discard(matching[0])

    def assert_all_used(self):
        assert not self.unused, f"no difference needs these rules: {self.unused}"


def only_ours(_, theirs):
    return theirs is None


def only_theirs(ours, _):
    return ours is None
