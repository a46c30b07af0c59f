"""What a reviewer finds in a target's MLflow run."""

import json
import re
from pathlib import Path

from timecut.exhibits import Chart
from timecut.reading.writing import write_table
from timecut.records import Result, to_plain
from timecut.report.cards import card_markdown, card_of, has_card
from timecut.report.drawing import svg
from timecut.report.evidence import basis_of, exhibits_of
from timecut.report.pages import page
from timecut.report.tables import frame_of


def write_review(result: Result, folder: Path) -> None:
    """For a result with one target, or none: the page, the card, and each chart and table as a file of its own."""
    assert len(result.targets) <= 1
    folder.mkdir(parents=True, exist_ok=True)
    texts = {"report.html": page(result)}
    for name, target in result.targets.items():
        if has_card(result, target):
            texts["card.md"] = card_markdown(result, name)
            texts["card.json"] = json.dumps(to_plain(card_of(result, name)), indent=2, ensure_ascii=False)
        for exhibit in exhibits_of(target):
            stem = re.sub(r"[^\w-]", "_", exhibit.key)[:80]
            if isinstance(exhibit, Chart):
                texts[f"{stem}.svg"] = svg(exhibit, alone=basis_of(exhibit, result, target))
            else:
                write_table(frame_of(exhibit), folder / "tables" / f"{stem}.csv")
    for file, text in texts.items():
        (folder / file).write_text(text, encoding="utf-8")
