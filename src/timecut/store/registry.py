"""A target's registered versions: their verdicts, which is the champion, and what each run stored."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import cast

import pandas as pd

from timecut.comparing import Rival
from timecut.definitions import define_target
from timecut.errors import InputError, ModelUnavailableError
from timecut.external.artifact import ModelArtifact
from timecut.external.interpreters import InterpreterSetting
from timecut.models.base import Model
from timecut.records import Attempt, Result, Signature, Status, TargetResult
from timecut.report import card, write_review
from timecut.spec import Spec, load_spec
from timecut.store.documents import dump_document, load_document
from timecut.store.migration import recover_probe
from timecut.store.model_files import DATA_PATH, MANIFEST_FILE, Manifest, read_manifest, read_stored_model
from timecut.store.model_loading import prepare_model
from timecut.store.seen import last_seen
from timecut.store.serialization import find_records
from timecut.store.tracking import Registered, Tracking

CHAMPION = "champion"
ATTEMPT, FINISHED, REPLACED, SIGNATURE = "timecut.attempt", "timecut.finished", "timecut.replaced", "timecut.signature."
PROMOTING = "promoting"
"""FINISHED's value until the alias has moved."""
SPEC, RESULT, REFERENCE = "spec.json", "result.json", "reference.json"
PREDICTIONS, BASELINE = "predictions.parquet", "baseline.parquet"


@dataclass(frozen=True)
class Version:
    tracking: Tracking
    registered: Registered

    @property
    def number(self) -> str:
        return self.registered.number

    @property
    def run_id(self) -> str:
        return self.registered.run_id

    @property
    def status(self) -> Status:
        return cast(Status, self.registered.tags["status"])

    @property
    def attempt(self) -> Attempt:
        return replace(load_document(Attempt, "attempt", self.registered.tags[ATTEMPT]), version=self.number)

    @property
    def signatures(self) -> tuple[Signature, ...]:
        tags = self.registered.tags
        return tuple(
            load_document(Signature, "signature", tags[key]) for key in sorted(tags) if key.startswith(SIGNATURE)
        )

    @cached_property
    def result(self) -> Result:
        """Its validation, with this one target."""
        return load_document(Result, "result", self.file(RESULT).read_bytes())

    @property
    def target(self) -> TargetResult:
        """Its validation, with its status and signatures as they are now."""
        (validated,) = self.result.targets.values()
        return replace(validated, status=self.status, signatures=self.signatures)

    @property
    def cut(self) -> date:
        assert self.result.cut
        return self.result.cut

    @cached_property
    def spec(self) -> Spec:
        """The spec that it was validated with."""
        return load_spec(json.loads(self.file(SPEC).read_bytes()))

    @cached_property
    def manifest(self) -> Manifest:
        return read_manifest(self.file(f"model/{DATA_PATH}/{MANIFEST_FILE}"))

    def load_model(self, spec: Spec) -> Model:
        """Return its verified model, or raise `ModelUnavailableError`. Today's `spec` may name an interpreter."""
        (name,) = self.result.targets
        validated_setting = InterpreterSetting.from_spec(self.spec.beside(spec.folder), name)
        try:
            stored = read_stored_model(self.file("model"))
            probe = stored.probe
            is_probe_needed = stored.is_format_1 and any(find_records(stored.model, ModelArtifact))
            if is_probe_needed and (snapshot := last_seen(self.tracking, spec.name)) is not None:
                probe = recover_probe(snapshot, self.holdout(), stored.manifest.inputs, stored.manifest.categories)
            configured_setting = InterpreterSetting.from_spec(spec, name)
            return prepare_model(stored.model, probe, configured_setting, [*filter(None, [validated_setting])])
        except ModelUnavailableError as error:
            raise ModelUnavailableError(f"Version {self.number} of {name} cannot run. {error}") from None

    def holdout(self) -> pd.DataFrame:
        return pd.read_parquet(self.file(PREDICTIONS))

    def file(self, path: str) -> Path:
        return self.tracking.file(self.run_id, path)

    def as_rival(self, spec: Spec, ledger: pd.DataFrame) -> Rival:
        (name,) = self.result.targets
        try:
            model = self.load_model(spec)
        except ModelUnavailableError:
            model = None
        definition, manifest = define_target(self.spec.targets[name], self.spec.data), self.manifest
        return Rival(self.number, definition, self.cut, model, manifest.inputs, ledger, manifest.categories)

    def set_status(self, status: Status) -> Version:
        return self.amended({"status": status})

    def amended(self, tags: Mapping[str, str]) -> Version:
        """With these tags set, and its report and card written again to show its status and signatures."""
        self.tracking.tag_version(self.registered, tags)
        amended = replace(self, registered=replace(self.registered, tags={**self.registered.tags, **tags}))
        result = replace(self.result, targets=dict.fromkeys(self.result.targets, amended.target))
        with self.tracking.writing(self.run_id) as folder:
            write_review(result, folder)
        self.tracking.describe_version(self.registered, card(result))
        return amended


@dataclass(frozen=True)
class Registry:
    """The registered model NAME.TARGET."""

    tracking: Tracking
    name: str
    target: str

    @property
    def model(self) -> str:
        return f"{self.name}.{self.target}"

    def versions(self) -> list[Version]:
        """Those whose run finished, oldest first."""
        return [Version(self.tracking, each) for each in self.tracking.versions(self.model) if FINISHED in each.tags]

    def attempts(self) -> tuple[Attempt, ...]:
        return tuple(version.attempt for version in self.versions())

    def champion(self) -> Version | None:
        found = self.tracking.aliased(self.model, CHAMPION)
        return Version(self.tracking, found) if found and FINISHED in found.tags else None

    def newest(self) -> Version | None:
        return next(reversed(self.versions()), None)

    def in_use(self) -> Version | None:
        return self.champion() or self.newest()

    def require(self, number: str | None = None) -> Version:
        """The version with this number; by default the champion, else the newest."""
        if number is None:
            found = self.in_use()
        else:
            found = next((version for version in self.versions() if version.number == str(number)), None)
        if found is None:
            what = f"no version {number}" if number else "no version yet"
            raise InputError(f"{self.model} has {what}. `timecut validate` makes one; `timecut status` lists them.")
        return found

    def promote(self, new: Registered) -> None:
        """Moving the alias is the one step that counts; the tags around it only describe."""
        old = self.champion()
        if old:
            self.tracking.tag_version(new, {REPLACED: old.number})
        self.tracking.set_alias(new, CHAMPION)
        if old:
            old.set_status("retired")
        self.tracking.tag_version(new, {FINISHED: "true"})

    def roll_back(self, spec: Spec, reason: str) -> Version:
        """Return to the champion that the present one replaced, unless its model cannot run."""
        leaving = self.champion()
        if not leaving or REPLACED not in leaving.registered.tags:
            raise InputError(f"{self.model} has no earlier champion to return to.")
        back = self.require(leaving.registered.tags[REPLACED])
        back.load_model(spec)
        self.tracking.tag_version(leaving.registered, {"rolled_back": f"{date.today()}: {reason}"})
        self.tracking.tag_version(back.registered, {"restored": f"{date.today()}, from {leaving.number}: {reason}"})
        back = back.set_status("validated")
        self.tracking.set_alias(back.registered, CHAMPION)
        leaving.set_status("retired")
        return back

    def sign(self, version: Version, signature: Signature) -> Version:
        key = f"{SIGNATURE}{len(version.signatures) + 1:03}"
        shown = {"signed_by": signature.name, "signed_on": str(signature.day), "signed_note": signature.note}
        return version.amended({key: dump_document(signature), **shown})
