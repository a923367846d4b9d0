"""Runs xpk's dry runs one after another in this process, since each start takes it seconds.

Reads a JSON list of [words, variables], and writes the list of what each printed.
"""

import contextlib
import io
import json
import os
import sys
from unittest import mock

from xpk.main import main


def dry_run(words, variables):
    argv = ["xpk", *words, "--cluster=c", "--project=p", "--zone=us-central1-a", "--dry-run"]
    with (
        mock.patch.dict(os.environ, variables),
        mock.patch.object(sys, "argv", argv),
        contextlib.redirect_stdout(io.StringIO()) as output,
    ):
        try:
            main()
        except SystemExit as end:
            if end.code:
                sys.exit(f"{words}\n{output.getvalue()[-2000:]}")
    return output.getvalue()


if __name__ == "__main__":
    json.dump([dry_run(*each) for each in json.load(sys.stdin)], sys.stdout)
