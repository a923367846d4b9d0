"""Inputs at their limits, and just past them. bench/large_inputs.py measures how the cost grows."""

import pytest

from harness.large_inputs import CASES, READY, cost_of
from harness.workloads import job_set_in

BY_NAME = {case.name: case for case in CASES}


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("an env file's variables", "line 100001 of input | a file may set 100,000 variables"),
        ("--mount", "cannot mount 501 volumes | the limit is 500"),
        ("--storage", "cannot mount 501 volumes"),
        ("--preset", "so many presets | the limit is 100"),
        ("--connection", "so many connections | the limit is 500"),
        ("a cluster file's queues", "`queues` has 2001 entries, and the limit is 2000"),
        ("a cluster file's presets", "`presets` has 2001 entries"),
        ("a cluster file's groups", "`add` has 101 entries, and the limit is 100"),
        ("a cluster file's storage", "`storage` has 101 entries"),
        ("a cluster file's queues in one namespace", "more than 100 queues share namespace all"),
    ],
)
def test_one_more_than_the_limit_is_refused(slipway, name, said):
    case = BY_NAME[name]
    with slipway.start(*case.words(slipway.folder / "user", case.most + 1)) as process:
        _, stderr = process.communicate()
    assert process.returncode in (1, 2)
    assert said in stderr.replace("\n  why: ", " | ")


def test_a_repeated_variable_keeps_its_last_value_and_a_secret_its_last_place(slipway):
    flags = "--env=A=1 --env=B=2 --env=A=3 --secret-env=C=s:1 --secret-env=D=s --secret-env=C=s:2"
    job_set = job_set_in(slipway.json(*READY, *flags.split())["steps"])
    pod = job_set["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["spec"]
    given = [
        (it["name"], it.get("value") or it["valueFrom"]["secretKeyRef"]["key"])
        for it in pod["containers"][0]["env"]
        if len(it["name"]) == 1
    ]
    assert given == [("D", "D"), ("C", "2"), ("A", "3"), ("B", "2")]


def test_each_of_many_secrets_is_masked_wherever_it_stands(slipway):
    # Some are the beginnings of others.
    secrets = [f"hush-hush-{number}" for number in range(200)]
    flags = [f"--env=TOKEN_{number}={it}" for number, it in enumerate(secrets)]
    plan = slipway(*READY, *flags, "--env=ECHO=hush-hush-199+hush-hush-19.hush-hush-1x").stdout
    assert "hush" not in plan
    assert '"<masked>+<masked>.<masked>x"' in plan


@pytest.mark.exhaustive
@pytest.mark.parametrize("case", CASES, ids=lambda it: it.name)
def test_an_input_at_its_limit_is_taken(slipway, case):
    # Quadratic work on the larger ones would take hours.
    cost = cost_of(slipway, case.words(slipway.folder / "user", case.most), most_seconds=600)
    assert cost.is_as_meant(case), cost
