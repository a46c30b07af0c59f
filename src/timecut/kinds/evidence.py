"""An event whose cases are lists of passages: texts, or the scores that some reader gave them."""

from dataclasses import dataclass, replace

import numpy as np

from timecut.errors import InputError
from timecut.kinds.base import Columns
from timecut.kinds.event import Event
from timecut.models.base import Fitted, Training
from timecut.models.evidence import Passages
from timecut.models.evidence_fitting import Params, fit_evidence
from timecut.spec import Data
lazy from timecut.reading import Table


@dataclass(frozen=True)
class Evidence(Event):
    def check_spec(self, data: Data) -> None:
        target = self.target
        super().check_spec(data)
        if target.uri:
            return
        if target.model != "evidence" or not target.passages:
            raise InputError('model = "evidence" and passages, the column that holds them, go together.')
        if "dempster" in str(target.params.get("combine")).lower():
            raise InputError('params: Dempster-Shafer is not offered, as it is unsafe on many passages; use "mean".')
        Params.checked(target.params, "params")

    def read(self, table: Table) -> Columns:
        own, name = super().read(table), str(self.target.passages)
        lists = table.passages(name)
        passages = Passages.of(lists)
        impossible = dict(own.impossible)
        if passages.are_scores:
            scores = passages.values.to_numpy()
            outside = np.bincount(passages.case[(scores < 0) | (scores > 1)], minlength=len(lists)) > 0
            impossible[f"{name} has a score outside 0 to 1"] = outside
        return replace(own, stated={**own.stated, name: lists}, impossible=impossible)

    def fit(self, training: Training) -> Fitted:
        return fit_evidence(training, str(self.target.passages), Params.model_validate(self.target.params))
