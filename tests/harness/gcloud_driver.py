"""Runs under gcloud's own Python: reads commands as JSON lines, and answers each with its stderr.

Loading gcloud takes seconds, so it is loaded once, and each command runs in a fork of that.
"""

import contextlib
import json
import os
import sys
import tempfile
from pathlib import Path

# conda-forge's gcloud holds all the beta commands but not the empty group that they hang from.
BETA_GROUP = '''
from googlecloudsdk.calliope import base

@base.ReleaseTracks(base.ReleaseTrack.BETA)
class Beta(base.Group):
  """The beta commands."""
'''


def load_gcloud(library):
    sys.path[:1] = [str(library / "third_party"), str(library)]
    from googlecloudsdk.calliope import base, cli
    from googlecloudsdk.command_lib.util.apis import yaml_command_translator

    beta = Path.home() / "tracks" / "beta"
    beta.mkdir(parents=True)
    (beta.parent / "__init__.py").touch()
    (beta / "__init__.py").write_text(BETA_GROUP)
    translator = yaml_command_translator.Translator()
    loader = cli.CLILoader("gcloud", str(library / "surface"), yaml_command_translator=translator)
    loader.AddReleaseTrack(base.ReleaseTrack.BETA, str(beta))
    return loader.Generate()


def run(gcloud, words):
    group = gcloud._TopElement()
    for word in words:
        group = group.LoadSubElement(word) or group
    with tempfile.TemporaryFile() as output:
        if (child := os.fork()) == 0:
            os.dup2(output.fileno(), 1)
            os.dup2(output.fileno(), 2)
            with contextlib.suppress(BaseException):
                gcloud.Execute(words)
            sys.stderr.flush()
            os._exit(0)
        os.waitpid(child, 0)
        output.seek(0)
        return output.read().decode()


if __name__ == "__main__":
    loaded = load_gcloud(Path(sys.argv[1]))
    for line in sys.stdin:
        print(json.dumps(run(loaded, json.loads(line))), flush=True)
