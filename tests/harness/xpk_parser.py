"""Prints each command of xpk's own parser with its flags, as JSON. Run it in xpk's environment."""

import argparse
import json

from xpk.parser.core import set_parser


def commands(parser, name=(), inherited=()):
    flags = list(inherited)
    groups = []
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            groups.append(action)
        elif action.option_strings and action.dest != "help":
            flags.append(
                {
                    "spellings": action.option_strings,
                    "is_switch": action.nargs == 0,
                    "choices": list(action.choices or []),
                    "prefixes": list(prefixes(parser, action)),
                }
            )
    if not any(group.choices for group in groups):
        yield " ".join(name), flags
    for group in groups:
        for word, child in group.choices.items():
            yield from commands(child, (*name, word), flags)


def prefixes(parser, action):
    """Each abbreviation that argparse itself resolves to this flag, with the whole spelling."""
    for spelling in action.option_strings:
        for end in range(3, len(spelling)):
            prefix = spelling[:end]
            is_whole = prefix in parser._option_string_actions
            if not is_whole and len(parser._get_option_tuples(prefix)) == 1:
                yield prefix, spelling


if __name__ == "__main__":
    root = argparse.ArgumentParser()
    set_parser(parser=root)
    print(json.dumps(dict(commands(root))))
