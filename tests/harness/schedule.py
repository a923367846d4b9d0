"""Which test files share a sandbox, and in what order the files start."""

from pathlib import Path

from xdist.scheduler import LoadFileScheduling

TESTS = Path(__file__).parents[1]
# Making a cluster costs more than most files' tests. The files of a chain run in this order, in one
# sandbox, so each but the last must leave the cluster as it found it, apart from its history.
CHAINS = [
    [f"end_to_end/{file}.py" for file in chain.split()]
    for chain in (
        "queues/test_sharing queues/test_approval queues/test_limits queues/test_access",
        "test_serving test_registries test_images test_scripts test_export",
        "test_supervised_runs test_watching test_sandbox_storage test_faults",
        "test_health test_storage",
    )
]
# These take far longer than their size suggests.
LONG = ("readiness", "restarts", "story", "packages", "clusters", "interruption", "runs_of_files")


def name_of(path):
    return path.relative_to(TESTS).as_posix()


def chain_of(file):
    return next((chain for chain in CHAINS if file in chain), [file])


def rank_of(file):
    """The longest with a sandbox start first, so that none is left running alone."""
    chain = chain_of(file)
    is_long = len(chain) > 1 or file in [f"end_to_end/test_{name}.py" for name in LONG]
    size = sum((TESTS / it).stat().st_size for it in chain)
    return not file.startswith("end_to_end/"), not is_long, -size, chain[0], chain.index(file)


class ChainScheduling(LoadFileScheduling):
    """Gives a chain's files to one worker."""

    def _split_scope(self, nodeid):
        return chain_of(super()._split_scope(nodeid).removeprefix("tests/"))[0]
