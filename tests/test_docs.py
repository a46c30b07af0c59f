import re
import runpy
import shlex
import tomllib
from pathlib import Path

import pytest
from pydantic import BaseModel

from tests.support import command
from timecut import spec
from timecut.cli.parser import parser
from timecut.decisions import settings

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("deployments/*.md")]
BLOCK = re.compile(r"(?:^`([\w.]+)`:\n\n)?^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks(page):
    return BLOCK.findall(page.read_text())


def follow(steps, monkeypatch):
    """Writes each named block to its file, and runs each shell line. A comment gives any exit code but 0."""
    for name, language, text in steps:
        if name:
            Path(name).write_text(text)
        for line in text.splitlines() if language == "sh" else ():
            program, *arguments = shlex.split(line, comments=True)
            code, answer = 0, None
            if program == "export":
                monkeypatch.setenv(*arguments[0].split("=", 1))
            elif program == "python":
                try:
                    runpy.run_path(arguments[0], run_name="__main__")
                except SystemExit as ending:
                    code = ending.code
            else:
                code, answer = command(*arguments)
            assert code == int(re.search(r"(?:exit code (\d))?$", line)[1] or 0), (line, answer and answer.get("error"))


def test_the_tutorial_runs_as_written(project, monkeypatch):
    follow(blocks(ROOT / "docs/tutorial.md"), monkeypatch)
    assert "probability" in Path("estimates.csv").read_text()[:200]
    assert Path("vendor.html").exists()


def test_a_training_script_becomes_a_champion_as_the_how_to_says(project, monkeypatch):
    import mlflow

    try:
        follow([*blocks(ROOT / "docs/tutorial.md")[:2], *blocks(ROOT / "docs/retraining.md")], monkeypatch)
        settles = command("status", "retrain.toml")[1]["targets"]["settles"]
    finally:
        mlflow.end_run()
        mlflow.set_tracking_uri(None)
    assert (settles["model_version"], settles["promoted"], len(settles["attempts"])) == ("1", True, 2)
    assert "models:/settlement/1" in settles["model"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_spec_and_link_is_sound(page):
    for _, language, text in blocks(page):
        if language == "toml":
            tomllib.loads(text)
        for line in text.replace("\\\n", " ").splitlines() if language in ("sh", "bash", "console") else ():
            if line.startswith("timecut "):
                parser().parse_args(shlex.split(re.split(r" [|>&]", line)[0], comments=True)[1:])
    for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / file if file else page
        assert linked.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_every_key_of_the_spec_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    tables = [
        each
        for module in (spec, settings)
        for each in vars(module).values()
        if isinstance(each, type) and issubclass(each, BaseModel)
    ]
    assert [key for table in tables for key in table.model_fields if not re.search(rf"[`. ]{key}[`. \]]", manual)] == []


def test_every_option_of_a_command_is_documented():
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    (commands,) = parser()._subparsers._group_actions
    options = {name for each in commands.choices.values() for name in re.findall(r"--[\w-]+", each.format_usage())}
    assert "--as-of" in options
    assert [name for name in options if not re.search(rf"{name}(?![\w-])", manual)] == []
