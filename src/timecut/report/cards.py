"""The model card: one record, shown in the page, as Markdown and as JSON."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import PurePath

from timecut.findings import Finding
from timecut.gate import Verdict
from timecut.metrics.estimate import Estimate
from timecut.records import Attempt, Counts, Result, Signature, Source, Span, Status, TargetResult
from timecut.report.evidence import has_evidence, scored_basis
from timecut.report.terms import metric_text, term
from timecut.report.verdicts import age_warning, cautions, grounds, opinion, overall, overrides
from timecut.wording import (
    NOTHING,
    capital,
    clipped,
    counted,
    dates,
    first,
    interval,
    markdown,
    value_of,
)

MAX_ITEMS = 12
MAX_DESCRIPTION = 5000
"""The characters that MLflow keeps of a version's description."""


@dataclass(frozen=True)
class Card:
    name: str
    target: str
    command: str
    predicts: str
    where: tuple[str, ...]
    horizon: str | None
    model: str | None
    inputs: tuple[str, ...]
    version: str | None
    recalibrated_from: str | None
    status: Status | None
    promoted: bool
    verdict: Verdict | None
    reasons: tuple[str, ...]
    cut: date | None
    as_of: date | None
    training: Span
    holdout: Span
    counts: Counts
    metrics: dict[str, Estimate]
    baseline_model: str | None
    baseline: dict[str, Estimate]
    data: Source | None
    spec_file: str | None
    spec_hash: str | None
    code_version: str | None
    run_id: str | None
    attempts: tuple[Attempt, ...]
    reuse_holdout: str | None
    loosened: tuple[str, ...]
    cleared: dict[str, str]
    notes: tuple[str, ...]
    unverified: tuple[str, ...]
    limits: tuple[str, ...]
    reproduce: tuple[str, ...]
    signatures: tuple[Signature, ...]


def findings_for(result: Result, name: str) -> list[Finding]:
    return [finding for finding in result.findings if finding.target in (None, name)]


def has_card(result: Result, target: TargetResult) -> bool:
    return has_evidence(result, target) and result.command in ("validate", "recalibrate", "monitor")


def card_of(result: Result, name: str) -> Card:
    target, findings = result.targets[name], findings_for(result, name)
    return Card(
        name=result.name,
        target=name,
        command=result.command,
        predicts=target.question,
        where=target.where,
        horizon=target.horizon,
        model=target.model,
        inputs=target.inputs,
        version=target.model_version,
        recalibrated_from=target.recalibrated_from,
        status=target.status,
        promoted=target.promoted,
        verdict=target.verdict,
        reasons=target.reasons,
        cut=target.cut or result.cut,
        as_of=result.as_of,
        training=target.training,
        holdout=target.holdout,
        counts=target.counts,
        metrics=target.metrics,
        baseline_model=target.baseline_model,
        baseline=target.baseline,
        data=result.source,
        spec_file=PurePath(result.spec_file).name if result.spec_file else None,
        spec_hash=result.spec_hash,
        code_version=result.code_version,
        run_id=target.run_id,
        attempts=target.attempts,
        reuse_holdout=target.reuse_holdout,
        loosened=target.loosened,
        cleared={each.column or each.check: each.cleared for each in findings if each.cleared},
        notes=target.notes,
        unverified=result.unverified,
        limits=(
            "The figures hold for cases like the holdout's, taken together. They promise nothing of any one case.",
            *filter(None, [age_warning(result)]),
            *cautions(target),
            *(each.message for each in findings if not each.cleared),
        ),
        reproduce=_commands(result, name, target),
        signatures=target.signatures,
    )


def _commands(result: Result, name: str, target: TargetResult) -> tuple[str, ...]:
    """The one that runs it again, and the one that recomputes its figures from what the run stored."""
    options: dict[str, object] = {"--as-of": result.as_of}
    if result.command != "monitor":
        options = {"--cut": target.cut or result.cut, **options, "--reuse-holdout": target.reuse_holdout}
    if result.command == "validate":
        options["--model"] = target.model_uri and f"{name}={target.model_uri}"
    if result.command == "recalibrate":
        options |= {"--target": name, "--version": target.recalibrated_from, "--since": target.training.start}
        options["--method"] = target.recalibration_method
    given = [str(word) for pair in options.items() if pair[1] for word in pair]
    given += ["--no-promote"] * (result.command != "monitor")  # Else an old period's pass would replace the champion.
    again = [[result.command, PurePath(result.spec_file).name, *given]] if result.spec_file else []
    verify = [["verify", target.run_id]] if target.run_id and result.command != "monitor" else []
    return tuple(shlex.join(["timecut", *words]) for words in again + verify)


def entries(card: Card, most: int = MAX_ITEMS) -> list[tuple[str, tuple[str, ...]]]:
    """Each heading of the card with its lines. Those with nothing to say are left out."""
    version = f"{card.name}.{card.target}, version {card.version}" if card.version else "Not registered"
    baseline = [f"{term(name).label} {metric_text(name, each)}" for name, each in card.baseline.items() if each.n]
    data = card.data and f"{card.data.name}, {counted(card.data.rows, 'row')}, fingerprint {card.data.fingerprint[:16]}"
    lines: dict[str, Sequence[object]] = {
        "Predicts": [capital(card.predicts)],
        "For": [f"Cases where {each}" for each in card.where] or ["All cases in the data"],
        "Horizon": [card.horizon],
        "Model": [card.model and capital(card.model)],
        "Inputs": [", ".join(first(card.inputs, 40))],
        "Version": [version, card.recalibrated_from and f"Recalibrated from version {card.recalibrated_from}"],
        "Status": [card.status and card.status.capitalize() + "; made the champion" * card.promoted],
        "Baseline": [card.baseline_model and capital(card.baseline_model), "; ".join(baseline)],
        "Data": [data, card.as_of and f"As of {card.as_of}" + f"; cut at {card.cut}" * bool(card.cut)],
        "Spec": [", ".join(filter(None, [card.spec_file, card.spec_hash and f"hash {card.spec_hash[:16]}"]))],
        "Code": [card.code_version and f"timecut {card.code_version}"],
        "MLflow run": [card.run_id],
        "Earlier attempts": [_attempt(each) for each in reversed(card.attempts)] or ["None"],
        "Overrides": overrides(card.loosened, card.reuse_holdout) or ["None"],
        "Cleared findings": [f"{column}: {why}" for column, why in card.cleared.items()]
        or ["See the validation's card" if card.command == "monitor" else "None"],
        "Notes": card.notes,
        "Not verified": card.unverified,
        "Limits": card.limits,
        "To reproduce": card.reproduce,
    }
    said = {heading: [str(line) for line in each if line] for heading, each in lines.items()}
    return [(heading, first(each, most)) for heading, each in said.items() if each]


def _attempt(attempt: Attempt) -> str:
    held = f", on cases opened {dates(attempt.holdout)}" if attempt.holdout.start else ""
    again = f"; holdout used again, because: {attempt.reuse_holdout}" if attempt.reuse_holdout else ""
    return f"Version {attempt.version} ({attempt.model}), {attempt.day}: {attempt.verdict}{held}{again}"


def signed(signature: Signature) -> str:
    return f"{signature.name}, {signature.day}" + (f": {signature.note}" if signature.note else "")


def summary_markdown(result: Result, target: TargetResult, most: int = 4) -> str:
    """The verdict and the key figures come first, since MLflow folds a description after a few lines."""
    word, _, meaning = opinion(result, target)
    figures = [
        f"{term(name).label} **{value_of(each, share=term(name).share)}** "
        f"({markdown(interval(each, share=term(name).share) or each.reason or NOTHING)})"
        for name in target.headline
        if (each := target.metrics.get(name))
    ]
    parts = [
        f"**{word}.** {markdown(meaning)} {_line(target.sentence, most)}",
        f"{'; '.join(figures)}. On {scored_basis(target)}, with 95% intervals." if figures else "",
    ]
    # A watch's figures pool all its months, and would hide the alert that is its news.
    parts.insert(1 if target.alerts else 2, _bullets(grounds(result, target), most))
    return "\n\n".join(filter(None, parts))


def blocked_markdown(result: Result) -> str:
    return f"**{overall(result)}**\n\n{_bullets([each.message for each in result.findings if each.blocking], 5)}"


def _bullets(texts: Sequence[str], most: int) -> str:
    return "\n".join(f"- {_line(text, most)}" for text in first(texts, most))


def card_markdown(result: Result, name: str, most: int = 100) -> str:
    """Each list has at `most` so many lines."""
    target = result.targets[name]
    signatures = ("Signed", first([*map(signed, reversed(target.signatures))], most) or ("Not yet",))
    lines = []
    for heading, said in (signatures, *entries(card_of(result, name), most)):
        lines.append(f"- **{heading}:**" + (f" {_line(said[0], most)}" if len(said) == 1 else ""))
        lines += [f"    - {_line(line, most)}" for line in said if len(said) > 1]
    title = f"### Model card: {markdown(f'{result.name}.{name}')}"
    summary = summary_markdown(result, target, most)
    return "\n\n".join([title, summary, "---", "\n".join(lines)]) + "\n"


def card(result: Result) -> str:
    """A version's description in MLflow: its card, with the lists cut short until no heading falls off the end."""
    (name,) = result.targets
    drafts = (card_markdown(result, name, most) for most in (MAX_ITEMS, 6, 3, 2, 1))
    return next(
        (draft for draft in drafts if len(draft) <= MAX_DESCRIPTION), "The card is card.md in this version's run."
    )


def _line(text: str, most: int) -> str:
    return markdown(clipped(text, 120 * most))
