from contextlib import ExitStack

import pytest

from harness.browser import running_browser
from harness.cli import SANITIZER_LOG, Slipway
from harness.sandbox import TWO_SLICES, Sandbox, running
from harness.schedule import ChainScheduling, chain_of, name_of, rank_of
from harness.scripted import Gke, Shipment
from harness.server import Server


def pytest_collection_modifyitems(items):
    ranks = {path: rank_of(name_of(path)) for path in {item.path for item in items}}
    items.sort(key=lambda item: ranks[item.path])


def pytest_xdist_make_scheduler(config, log):
    return ChainScheduling(config, log)


@pytest.fixture(autouse=True)
def no_sanitizer_report():
    yield
    reports = ""
    for log in SANITIZER_LOG.parent.glob(SANITIZER_LOG.name + ".*"):
        reports += log.read_text()
        log.unlink()
    if reports:
        pytest.fail(reports)


@pytest.fixture
def slipway(tmp_path):
    return Slipway(tmp_path)


@pytest.fixture
def serve():
    servers = []

    def start(*arguments, **options):
        servers.append(Server(*arguments, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture(scope="session")
def open_chains():
    """By a chain's first file: its sandbox, and what stops that."""
    chains = {}
    yield chains
    for _, stack in chains.values():
        stack.close()


@pytest.fixture(scope="module")
def sandbox_of_chain(request, open_chains, tmp_path_factory):
    """Gives the sandbox of the file's chain. `prepare` is called for one that is new."""
    chain = chain_of(name_of(request.path))

    def give(prepare):
        if chain[0] not in open_chains:
            with ExitStack() as stack:
                sandbox = stack.enter_context(running(Sandbox(tmp_path_factory.mktemp("shared"))))
                prepare(sandbox)
                open_chains[chain[0]] = sandbox, stack.pop_all()
        return open_chains[chain[0]][0]

    yield give
    last = [it.path for it in request.session.items if name_of(it.path) in chain][-1]
    if request.path == last and chain[0] in open_chains:
        open_chains.pop(chain[0])[1].close()


@pytest.fixture(scope="module")
def shared_sandbox(sandbox_of_chain):
    return sandbox_of_chain(lambda sandbox: sandbox("cluster", "create", *TWO_SLICES, "--spot"))


@pytest.fixture
def demo(shared_sandbox):
    """A cluster of two idle v5p-16 Spot slices, which a test must leave at that size."""
    yield shared_sandbox
    shared_sandbox.clear()


@pytest.fixture
def without_workload_identity(tmp_path_factory):
    """A cluster like `demo`, but as xpk makes it."""
    with running(Sandbox(tmp_path_factory.mktemp("plain"))) as sandbox:
        patch = '--cluster-patch={"workloadIdentityConfig": null}'
        sandbox("cluster", "create", *TWO_SLICES, "--spot", patch)
        yield sandbox


@pytest.fixture
def gke(slipway, serve):
    return Gke(slipway, serve)


@pytest.fixture
def shipment(slipway, serve):
    with Shipment(slipway, serve) as made:
        yield made


@pytest.fixture(scope="module")
def browser():
    with running_browser() as chromium:
        yield chromium
