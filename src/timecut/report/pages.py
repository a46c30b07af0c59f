"""The page: every target's verdict, then as much of the evidence as fits."""

from markupsafe import Markup

from timecut.records import Result
from timecut.report import cards, evidence, verdicts
from timecut.report.drawing import svg
from timecut.report.rendering import render
from timecut.report.tables import entry, grid_of

MAX_BYTES = 1_400_000
MAX_ROWS, LEAST_ROWS = 60, 10
_TOOLS = {"cards": cards, "evidence": evidence, "verdicts": verdicts, "svg": svg, "grid_of": grid_of, "entry": entry}


def page(result: Result) -> str:
    """The self-contained HTML page, for any number of targets.

    Targets in trouble get their room first. One that is left out is in the index, and in its own MLflow run.
    """
    rows = max(min(MAX_ROWS, 6 * MAX_ROWS // max(len(result.targets), 1)), LEAST_ROWS)
    names = sorted(result.targets, key=lambda name: verdicts.opinion(result, result.targets[name]).tone == "good")
    room = MAX_BYTES - len(render("page.html", result=result, opening={}, sections={}, left_out=0, **_TOOLS).encode())
    opening: dict[str, Markup] = {}
    sections: dict[str, Markup] = {}
    run = [name for name in names if evidence.has_evidence(result, result.targets[name])]
    for template, wanted, parts in (("verdict.html", names, opening), ("target.html", run, sections)):
        for name in wanted if room > 0 else ():
            part = render(template, result=result, name=name, target=result.targets[name], rows=rows, **_TOOLS)
            if (room := room - len(part.encode())) < 0:
                break
            parts[name] = part
    left_out = len(run) - len(sections)
    return str(render("page.html", result=result, opening=opening, sections=sections, left_out=left_out, **_TOOLS))


def notebook(result: Result) -> str:
    """A piece of HTML with each verdict and main chart, whose styles touch nothing around it."""
    return str(render("notebook.html", result=result, **_TOOLS))
