"""An env file as people save it gives the clean file's variables, or an error naming the line."""

import json

import pytest

SUBMIT = ["workload", "create", "--workload=w", "--tpu-type=v5p-16", "--command=true"]
CLEAN = "RUN=exp 1\nARGS=--a=b,c\nEMPTY=\n"
WANTED = {"RUN": "exp 1", "ARGS": "--a=b,c", "EMPTY": ""}


@pytest.fixture
def file(slipway):
    return slipway.folder / "vars.env"


def variables(slipway, file, content):
    file.write_bytes(content.encode())
    job_set = slipway.offline_steps(*SUBMIT, "--env-file", file)[-1]["object"]
    pod = job_set["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["spec"]
    env = pod["containers"][0]["env"]
    return {it["name"]: it["value"] for it in env if not it["name"].startswith("SLIPWAY_")}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "  \n\n  # RUN=other\n\t"),
        CLEAN.replace("=", " = ", 1),
        "RUN=first\n" + CLEAN,
        "export RUN=\"exp 1\"  # the name\nexport\tARGS=--a=b,c\nEMPTY=''\n",
    ],
)
def test_a_file_as_saved_gives_the_clean_files_variables(slipway, file, content):
    assert variables(slipway, file, content) == WANTED


def test_values_that_xpk_takes_as_they_are_stay_so(slipway, file):
    values = {"A": '{"k": "v"}', "B": "$HOME/x", "C": "a#b", "D": "$(A)", "E": "C:\\dir", "F": "é"}
    content = "".join(f"{name}={value}\n" for name, value in values.items())
    # Kubernetes reads $$ as one $.
    assert variables(slipway, file, content) == values | {"B": "$$HOME/x"}


def test_a_bare_name_copies_the_callers_value(slipway, file):
    slipway.env |= {"MINE": " two\nlines # ", "BLANK": ""}
    assert variables(slipway, file, "MINE\r\nexport BLANK") == {
        "MINE": " two\nlines # ",
        "BLANK": "",
    }


@pytest.mark.parametrize(
    ("line", "why"),
    [
        (b"UNSET", "not set"),
        (b"A=hunter2 # note", "may start a comment"),
        (b"A=hunter2 \\", "join it to the next line"),
        (b'A="hunter2', "does not close"),
        (b'A="hunter2" more', "does not close"),
        (b'A="hunter2$HOME"', "a shell would change"),
        (b"export A=hunter2$HOME", "a shell would change"),
        (b"export A=hunter2 B=2", "one variable a line"),
        (b"A: hunter2", "not NAME=VALUE"),
        (b"1A=hunter2", "not NAME=VALUE"),
        (b"A=hunter2\xe9", "not UTF-8"),
        ("A=1".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_doubtful_line_is_named_and_its_value_is_not(slipway, file, line, why):
    file.write_bytes(b"# first\r\n\r\n" + line + b"\r\nB=2\r\n")
    place = ["--project=p", "--cluster=c", "--dry-run", "--offline"]
    error = slipway.error(*SUBMIT, *place, "--env-file", file, expect=2)
    assert f"line 3 of {file}" in error
    assert why in error
    assert "hunter2" not in json.dumps(error)


def test_a_bad_line_is_invalid_input_and_exits_with_2(slipway, file):
    file.write_text("A: 1\n")
    place = ["--project=p", "--cluster=c", "--dry-run", "--offline"]
    result = slipway(*SUBMIT, *place, "--env-file", file, "-o", "json", expect=2)
    assert json.loads(result.stdout)["error"]["code"] == "invalid-input"
