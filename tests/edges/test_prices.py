"""Prices from a billing catalog that the test scripts, and what happens when it cannot be read."""

import json
import threading
from pathlib import Path

import pytest

from harness import discovery
from harness.fleet import Fleet
from harness.scripted import PLACE
from harness.server import google_error

API_OFF = (
    403,
    {"error": {"code": 403, "message": "Off.", "details": [{"reason": "SERVICE_DISABLED"}]}},
)
DESCRIBE = ("workload", "describe", "train", "--context=scripted", "--project=p")


def sku(description, units, usage="OnDemand"):
    price = {"currencyCode": "USD", "units": str(units), "nanos": 500_000_000}
    expression = {"usageUnit": "h", "tieredRates": [{"unitPrice": price}]}
    return {
        "description": description,
        "category": {"usageType": usage},
        "serviceRegions": ["us-east5"],
        "pricingInfo": [{"pricingExpression": expression}],
    }


PAGES = [
    [sku("Capacity Optimized TpuV5p running in Columbus", 90)],
    [sku("TpuV5p running in Columbus", 4), sku("DWS Defined Duration V5p running in Columbus", 2)],
    [sku("Commitment v1: TpuV5p running in Columbus for 1 Year", 90, "Commit1Yr")],
]


class Catalog:
    """`refusal` replaces every reply. Both sides of each call must fit Google's document."""

    def __init__(self, slipway, serve):
        self.refusal, self.calls = None, []
        slipway.env["CLOUDSDK_AUTH_ACCESS_TOKEN"] = "a-token"
        slipway.env["CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDBILLING"] = serve(self.answer).url
        self.cache = Path(slipway.env["SLIPWAY_HOME"]) / "cache" / "prices"

    def answer(self, request):
        pages = PAGES if "6F81-5844-456A" in request.path else [[]]
        page = int(request.query.get("pageToken", 0))
        token = str(page + 1) if page + 1 < len(pages) else ""
        status, reply = self.refusal or (200, {"skus": pages[page], "nextPageToken": token})
        self.calls.append(
            {"service": "cloudbilling", "method": request.method, "path": request.path[1:]}
            | {"query": request.query, "request": None, "status": status, "reply": reply}
        )
        return status, reply

    def age(self, time):
        for file in self.cache.iterdir():
            file.write_text(json.dumps(json.loads(file.read_text()) | {"time": time}))


@pytest.fixture
def catalog(slipway, serve):
    made = Catalog(slipway, serve)
    yield made
    for call in made.calls:
        discovery.check_call(call)


@pytest.fixture
def fleet(slipway):
    with Fleet() as cluster:
        cluster.slice("pool", 2)
        for node in list(cluster.held["nodes"].values()):
            labels = node["metadata"]["labels"] | {"topology.kubernetes.io/region": "us-east5"}
            cluster.record("MODIFIED", node | {"metadata": node["metadata"] | {"labels": labels}})
        cluster.run("train", 2, ["pool"], age=7200)
        slipway.env |= cluster.context(slipway.folder)["env"]
        yield cluster


def price_in(cost):
    (item,) = cost["items"]
    return item["chip_hour"], item["source"]


def test_the_catalog_is_read_to_its_end_once_and_then_cached(slipway, catalog, fleet):
    cost = slipway.json(*DESCRIBE)["cost"]
    assert price_in(cost) == (4.5, "catalog")
    assert cost["chip_hours"] >= 16
    assert cost["cost"] == pytest.approx(cost["chip_hours"] * 4.5)
    assert len(catalog.calls) == len(PAGES) + 1
    assert "Google's list prices, before any discount" in slipway(*DESCRIBE).stdout
    assert len(catalog.calls) == len(PAGES) + 1

    schemas = discovery.document("cloudbilling", "v1")["schemas"]
    for path in catalog.calls[0]["query"]["fields"].split(","):
        schema = schemas["ListSkusResponse"]
        for name in path.split("/"):
            field = schema["properties"][name]
            schema = schemas.get(field.get("items", field).get("$ref"))


@pytest.mark.parametrize(
    ("refusal", "words"),
    [
        (API_OFF, "slipway project setup --apis-only"),
        (google_error(403, "PERMISSION_DENIED", "Not for you. See a link."), "Not for you."),
        (google_error(503, "UNAVAILABLE", "Later."), "Later."),
    ],
)
def test_a_refusal_leaves_the_price_unknown_and_is_not_repeated(
    slipway, catalog, fleet, refusal, words
):
    catalog.refusal = refusal
    cost = slipway.json(*DESCRIBE)["cost"]
    assert (cost["cost"], price_in(cost)) == (None, (None, None))
    text = slipway(*DESCRIBE).stdout
    assert "unknown so far" in text
    assert words in text
    # One for each of Google's two services, with no second try.
    assert len(catalog.calls) == 2

    catalog.refusal = None
    catalog.age("2020-01-01T00:00:00Z")
    assert price_in(slipway.json(*DESCRIBE)["cost"]) == (4.5, "catalog")


def test_an_old_cache_is_dated_and_a_damaged_one_is_read_again(slipway, catalog, fleet):
    slipway(*DESCRIBE)
    catalog.age("2020-01-01T00:00:00Z")
    catalog.refusal = API_OFF
    assert "were read at 2020-01-01" in slipway(*DESCRIBE).stdout
    catalog.refusal = None
    for file in catalog.cache.iterdir():
        file.write_text("{")
    assert price_in(slipway.json(*DESCRIBE)["cost"]) == (4.5, "catalog")


def test_a_teams_rates_win_and_set_the_currency(slipway, catalog, fleet):
    def store(device):
        rates = {"format": 1, "currency": "EUR", "prices": [{"device": device, "chip-hour": 3}]}
        name = {"name": "slipway-rates", "namespace": "default"}
        fleet.put("ConfigMap", name, data={"rates": json.dumps(rates)})
        return slipway.json(*DESCRIBE)["cost"]

    cost = store("v5p")
    assert (price_in(cost), cost["currency"]) == ((3, "own"), "EUR")
    assert {call["query"]["currencyCode"] for call in catalog.calls} == {"EUR"}
    # This catalog answers in dollars whatever it is asked, and those must not pass for euros.
    assert store("v6e")["cost"] is None


@pytest.fixture
def silent_catalog(slipway, serve):
    """It answers only when the test is over, so a command that waited for it would never end."""
    is_over = threading.Event()
    server = serve(lambda _: is_over.wait() and {})
    slipway.env["CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDBILLING"] = server.url
    slipway.env["SLIPWAY_PRICE_WAIT"] = "0s"
    yield server
    is_over.set()


def test_a_slow_catalog_holds_up_neither_a_plan_nor_its_steps(slipway, gke, silent_catalog):
    gke.cluster = None
    gke.change = lambda _: google_error(400, "INVALID_ARGUMENT", "The step was taken.")
    words = ("cluster", "create", *PLACE, "--tpu-type=v5p-16", "--spot", "--skip-preflight")
    words += ("--no-controller",)
    assert "its catalog is slow to answer" in slipway(*words, "--dry-run").stdout
    said = slipway(*words, expect=1).stderr
    assert "the cost follows at the end" in said
    assert "The step was taken." in said
    assert "not a duration" in slipway.error(*words, env={"SLIPWAY_PRICE_WAIT": "soon"}, expect=2)


def test_a_context_without_a_project_does_not_call_google(slipway, catalog, fleet):
    assert "add --project" in slipway(*DESCRIBE[:-1]).stdout
    assert catalog.calls == []


def test_an_offline_plan_says_that_its_cost_is_unknown(slipway):
    words = ("cluster", "create", "--project=p", "--zone=us-east5-a", "--cluster=c", "--spot")
    words += ("--tpu-type=v5p-16", "--dry-run", "--offline")
    assert "Cost an hour: unknown" in slipway(*words).stdout
    assert slipway.json(*words)["cost"]["items"][0]["chips"] == 8


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("set v6e-16 1", "write v6e"),
        ("set v6e $1", "not a number"),
        ("set v6e nan", "not a price"),
        ("set v6e 1 --capacity cheap", "flex-start"),
        ("set v6e 1 --region us-east5-a", "not a region"),
        ("set v6e 1 --currency dollar", "three letters"),
        ("set v6e -f rates.yaml", "exclude each other"),
        ("delete v9", "not a family"),
    ],
)
def test_a_bad_rate_is_refused_before_anything_is_read(slipway, words, said):
    assert said in slipway.error("rate", *words.split(), "--context=none", expect=2)
