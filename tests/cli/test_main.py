import os
import subprocess
import sys

import pytest

from tests.support import command, docket, docket_spec, write_spec
from timecut.cli.main import run


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(text):
        (tmp_path / "log.csv").write_text(text, encoding="utf-8")
        return "score", "log.csv", "--stated", "p", "--outcome", "y"

    return write


def test_score_leaves_pending_cases_out_and_writes_nothing(log, tmp_path):
    code, answer = command(*log("p,y\n.2,0\n.8,1\n.9,\n.7,\n"))
    assert (code, answer["rejected_rows"], answer["counts"]["pending"]) == (0, 0, 2)
    assert answer["metrics"]["brier"] == {"value": pytest.approx(0.04), "low": pytest.approx(0), "high": 1, "n": 2}
    assert [file.name for file in tmp_path.iterdir()] == ["log.csv"]


def test_a_terminal_without_unicode_gets_escapes(log):
    arguments = [sys.executable, "-m", "timecut", *log("p,y,court\n.2,0,Zoë\n.8,1,Zoë\n"), "--by", "court"]
    printed = subprocess.check_output(arguments, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert rb"court = Zo\xeb" in printed


def test_percent_signs_are_read_and_bare_percentages_refused(log):
    assert command(*log("p,y\n12%,0\n80%,1\n"))[1]["metrics"]["mean_probability"]["value"] == pytest.approx(0.46)
    code, answer = command(*log("p,y\n12,0\n80,1\n"))
    assert code == 2
    assert "0 to 100" in answer["error"]


@pytest.mark.parametrize(("impossible", "code"), [(1, 0), (2, 2)])
def test_up_to_one_row_in_a_hundred_is_set_aside(log, impossible, code):
    answer = command(*log("p,y\n" + "0.5,1\n" * (100 - impossible) + "-0.1,0\n" * impossible))
    assert answer[0] == code
    assert answer[1].get("rejected_rows") == 1 or "line 100" in answer[1]["error"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["validate"],
        ["nonsense"],
        ["validate", "absent.toml"],
        ["validate", "a.toml", "--model", "x"],
        ["score", "absent.csv", "--stated", "p", "--outcome", "y"],
    ],
)
def test_a_mistake_is_exit_code_2_with_json_and_no_traceback(arguments, log, capsys):
    code, answer = command(*arguments)
    assert (code, set(answer)) == (2, {"error", "exit_code"})
    assert run(arguments) == 2
    assert capsys.readouterr() == ("", answer["error"] + "\n")


def test_the_terminal_shows_the_verdict_why_and_a_users_text_as_typed(project, capsys):
    cases = docket()
    cases.assign(court=cases.court.map("[bold]{}\x1b[2J".format)).to_csv("docket.csv", index=False)
    keys = docket_spec(stated="vendor_chance", data={"path": "docket.csv", "segments": ["court"]})
    assert run(["validate", str(write_spec(project / "spec.toml", keys))]) == 4
    printed = capsys.readouterr().out
    for words in ("as of 2023-12-31", "FAIL", "over the limit of 0.05", "[bold]Western", "report.html"):
        assert words in printed
    assert "\x1b" not in printed


def test_help_imports_no_heavy_library():
    started = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "timecut", "--help"], capture_output=True, text=True
    )
    assert "validate" in started.stdout
    assert not [name for name in ("numpy", "pydantic", "rich") if f" {name}\n" in started.stderr]
