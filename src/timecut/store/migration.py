"""Reading stored format 1 (releases 0.1.0 and 0.2.0). The conversion happens in memory; no artifact is modified.

Format 1 stored a model as its Python object graph, with skops, and identified monitored quantities by sentences. The
skops archive is read here as plain data, so a built-in model needs neither skops nor scikit-learn, in any version.
"""

import io
import json
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from timecut.attempts import digest
from timecut.errors import StoredFormatError
from timecut.external.artifact import ESTIMATOR_FILE, ESTIMATOR_PACKAGES, ModelArtifact, create_archive
from timecut.external.environment import Environment
from timecut.inputs import labelled
from timecut.leakage.matching import positions
from timecut.leakage.restatements import FIRST, INPUT
from timecut.models.tree_export import export_trees
from timecut.store.probes import ROW_COUNT, Probe
from timecut.store.serialization import build_record

type Document = dict[str, Any]

_KEYS_BY_SENTENCE = {
    "had the event": "event_rate",
    "had the top label as their outcome": "top_label_accuracy",
    "fell below the band": "lower_tail",
    "fell above the band": "upper_tail",
    "fell outside the band": "both_tails",
    "ranking": "discrimination",
    "events so far": "pending_events",
}
_OPTION_SENTENCES = {
    "option_rate": ("had the outcome ", ""),
    "automatic_error_rate": ("were wrong (counting only those decided alone as ", ")"),
}
"""For each key, the text before and after the option's name."""
_TOPICS_KEYED_BY_SENTENCE = ("calibration:", "coverage:", "triage:", "discrimination:", "early:")
_FAILURE_PREFIX = "The monthly run failed; the next one will catch up. "

_TAGS_BY_CLASS_PATH = {
    "timecut.decisions.cascade.Second": "cascade_model",
    "timecut.decisions.routes.Routed": "routed_model",
    "timecut.decisions.rule.Rule": "decision_rule",
    "timecut.metrics.survival.Curve": "step_function",
    "timecut.models.base.Stated": "precomputed_predictions",
    "timecut.models.boosted_bands.BoostedHazard": "boosted_hazard",
    "timecut.models.boosted_bands.BoostedQuantiles": "boosted_quantiles",
    "timecut.models.choice.BaseRates": "class_base_rates",
    "timecut.models.choice.ChoiceModel": "multiclass_model",
    "timecut.models.choice.RecalibratedChoice": "recalibrated_multiclass_model",
    "timecut.models.choice.SharedCurve": "multiclass_isotonic_calibrator",
    "timecut.models.choice.Softmax": "softmax_calibrator",
    "timecut.models.choice.StatedChoice": "precomputed_class_probabilities",
    "timecut.models.classifiers.Encoded": "encoded_classifier",
    "timecut.models.conformal.BandModel": "conformal_interval_model",
    "timecut.models.cox.Cox": "cox_model",
    "timecut.models.encoder.Design": "design_matrix",
    "timecut.models.encoder.Encoder": "feature_encoder",
    "timecut.models.event.BaseRate": "base_rate",
    "timecut.models.event.EventModel": "binary_model",
    "timecut.models.evidence.EvidenceModel": "text_model",
    "timecut.models.evidence.Reader": "text_reader",
    "timecut.models.given_bands.GivenRegressor": "external_regressor",
    "timecut.models.group_curves.GroupCurves": "group_curves",
    "timecut.models.groups.Tier": "group_level",
    "timecut.models.matrices.Linear": "linear_predictor",
    "timecut.models.nested.Nested": "ordered_probit",
    "timecut.models.pooling.Pooled": "hierarchical_model",
    "timecut.models.pooling.PooledBands": "hierarchical_interval_model",
    "timecut.models.recalibration.IsotonicCurve": "isotonic_calibrator",
    "timecut.models.recalibration.LogOddsLine": "logistic_calibrator",
    "timecut.models.recalibration.Recalibrated": "recalibrated_binary_model",
    "timecut.models.terms.Vocabulary": "vocabulary",
    "timecut.store.given.Adopted": "external_model",
}
_RENAMED_FIELDS = {
    "boosted_hazard": {"estimator": "trees"},
    "boosted_quantiles": {"estimators": "ensembles"},
    "external_model": {"archive": "artifact", "target": "target_json", "blank": "empty_predictions"},
}
_FIELDS_ADDED_IN_0_2_0: dict[str, Document] = {
    "logistic_calibrator": {"margin": 0.0},
    "softmax_calibrator": {"margin": 1e-6},
    "multiclass_model": {"learned": None},
}
_ESTIMATOR_LIBRARIES = ("catboost", "lightgbm", "xgboost")
"""Format 1 did not record their versions."""


def migrate_document(document_type: str, document: Document) -> Document:
    """Return a format 1 JSON document in the current format. The types that are not listed here are unchanged."""
    match document_type:
        case "manifest":
            shared_fields = {name: value for name, value in document.items() if name not in ("stated", "foreign_types")}
            return {"passages": None, "categories": [], "by_uri": False, **shared_fields, "has_probe": False}
        case "reference":
            for claim in document["claims"]:
                claim["key"] = _get_quantity_key(claim.pop("what"))
        case "monitor state":
            _migrate_monitor_state(document)
    return document


def _migrate_monitor_state(state: Document) -> None:
    for episode in state["episodes"]:
        part = episode.pop("part")
        episode["key"] = _get_quantity_key(part) if episode["topic"] in _TOPICS_KEYED_BY_SENTENCE else part
    for notice in state["outbox"]:
        alert = notice["alert"]
        indices = [
            index
            for index, episode in enumerate(state["episodes"])
            if alert and {**episode["alert"], "cleared": None} == {**alert, "cleared": None}
        ]
        notice["key"] = str(indices[-1]) if indices else _get_failure_key(notice["text"])
    month, _, text = state.pop("trouble").partition(" ")
    state["last_failure_key"] = f"{month} {_get_failure_key(text)}" if month else ""


def _get_failure_key(text: str) -> str:
    return digest(text.removeprefix(_FAILURE_PREFIX))[:16]


def _get_quantity_key(sentence: str) -> str:
    if sentence in _KEYS_BY_SENTENCE:
        return _KEYS_BY_SENTENCE[sentence]
    for key, (prefix, suffix) in _OPTION_SENTENCES.items():
        if sentence.startswith(prefix):
            return f"{key}:{sentence.removeprefix(prefix).removesuffix(suffix)}"
    raise StoredFormatError(f"The stored monitored quantity {sentence!r} is not one of format 1.")


def is_format_1_model(data_directory: Path) -> bool:
    return "format" not in json.loads((data_directory / "manifest.json").read_bytes())


def read_format_1_model(data_directory: Path, model_directory: Path) -> Any:
    manifest = json.loads((data_directory / "manifest.json").read_bytes())
    if stated := manifest.get("stated"):
        return build_record("precomputed_predictions", stated)
    flavors = yaml.safe_load((model_directory / "MLmodel").read_bytes())["flavors"]
    environment = Environment.from_mlflow_model(flavors, (model_directory / "requirements.txt").read_text("utf-8"))
    with zipfile.ZipFile(data_directory / "model.skops") as archive:
        schema = json.loads(archive.read("schema.json"))
        return _SkopsReader(archive, schema, environment, tuple(manifest["foreign_types"])).read_node(schema)


def recover_probe(
    snapshot: pd.DataFrame, holdout: pd.DataFrame, input_names: Sequence[str], categories: Sequence[str]
) -> Probe | None:
    """Return a probe for a format 1 model, which has none, from its `holdout` predictions and the stored inputs.

    `snapshot` is what the latest run saw. None is returned if it lacks an input or every case of the holdout, or if
    its categorical inputs are not the model's `categories`.
    """
    columns = {name: FIRST + name if FIRST + name in snapshot else INPUT + name for name in input_names}
    rows = positions(holdout["id"], snapshot["id"])
    is_same_case = (rows >= 0) & (snapshot["opened"].to_numpy()[rows] == holdout["opened"].to_numpy())
    selected_rows = np.flatnonzero(is_same_case)[:ROW_COUNT]
    if not len(selected_rows) or any(column not in snapshot for column in columns.values()):
        return None
    inputs = snapshot.iloc[rows[selected_rows]][[*columns.values()]].set_axis([*columns], axis=1)
    if {*labelled(inputs)} != {*categories}:
        return None
    predictions = holdout.iloc[selected_rows].filter(regex=r"^(probability(\..*)?|low|middle|high)$")
    return Probe(inputs.reset_index(drop=True), predictions.reset_index(drop=True), is_exact=False)


@dataclass(frozen=True)
class _SkopsReader:
    archive: zipfile.ZipFile
    schema: Document
    environment: Environment
    """The one in which the model was validated."""
    trusted_types: tuple[str, ...]

    def read_node(self, node: Document) -> Any:
        match node["__loader__"]:
            case "JsonNode":
                return json.loads(node["content"])
            case "TupleNode" | "ListNode":
                return tuple(self.read_node(item) for item in node["content"])
            case "DictNode":
                return {key: self.read_node(item) for key, item in node["content"].items()}
            case "BytesNode":
                return self.archive.read(node["file"])
            case "NdArrayNode" if node["type"] == "numpy":
                array = np.load(io.BytesIO(self.archive.read(node["file"])), allow_pickle=False)
                return array if array.ndim else array.item()
        if tag := _TAGS_BY_CLASS_PATH.get(_get_class_path(node)):
            return self._read_record(tag, node["content"]["content"])
        return _StoredObject(self, node)

    def _read_record(self, tag: str, nodes: Document) -> Any:
        values = _FIELDS_ADDED_IN_0_2_0.get(tag, {}) | {name: self.read_node(node) for name, node in nodes.items()}
        match tag:
            case "encoded_classifier":
                values["estimator"] = self._convert_classifier(values["name"], values["estimator"], nodes["estimator"])
            case "boosted_hazard":
                values["estimator"] = export_trees(values["estimator"])
            case "boosted_quantiles":
                values["estimators"] = tuple(map(export_trees, values["estimators"]))
            case "external_regressor":
                values["estimators"] = tuple(map(self._extract_estimator, nodes["estimators"]["content"]))
            case "external_model":
                artifact = ModelArtifact.from_mlflow_archive(values["archive"])
                requirements = artifact.environment.requirements | self.environment.requirements
                values["archive"] = replace(artifact, environment=replace(self.environment, requirements=requirements))
        renamed_fields = _RENAMED_FIELDS.get(tag, {})
        return build_record(tag, {renamed_fields.get(name, name): value for name, value in values.items()})

    def _convert_classifier(self, name: str, estimator: Any, node: Document) -> Any:
        """An estimator that the spec named by its import path has its class name as `name`."""
        if name == "gradient boosting":
            return build_record(
                "boosted_estimator", {"class_codes": estimator.classes_, "trees": export_trees(estimator)}
            )
        if name == "logistic regression":
            arrays = {
                "class_codes": estimator.classes_,
                "coefficients": estimator.coef_,
                "intercepts": estimator.intercept_,
            }
            return build_record("logistic_estimator", arrays)
        return self._extract_estimator(node)

    def _extract_estimator(self, node: Document) -> Any:
        """Copy `node` into a skops archive of its own, which an interpreter without timecut can load."""
        descendants = list(_walk_nodes(node))
        files = {child["file"]: self.archive.read(child["file"]) for child in descendants if "file" in child}
        header = {key: self.schema[key] for key in ("protocol", "_skops_version")}
        content = create_archive(files | {"schema.json": json.dumps(node | header).encode()})
        modules = {str(child["__module__"]).partition(".")[0] for child in descendants}
        requirements = {name: self.environment.requirements[name] for name in ESTIMATOR_PACKAGES}
        environment = replace(self.environment, requirements=requirements)
        artifact = ModelArtifact(
            create_archive({ESTIMATOR_FILE: content}),
            environment.require_packages(name for name in _ESTIMATOR_LIBRARIES if name in modules),
            serialization="skops",
            model_file=ESTIMATOR_FILE,
            trusted_types=self.trusted_types,
        )
        return build_record("external_estimator", {"artifact": artifact})


@dataclass(frozen=True)
class _StoredObject:
    """The attributes of another library's object, read from its stored state without importing its class."""

    reader: _SkopsReader
    node: Document

    def __getattr__(self, name: str) -> Any:
        return self.reader.read_node(self.node["content"]["content"][name])


def _get_class_path(node: Document) -> str:
    return f"{node['__module__']}.{node['__class__']}"


def _walk_nodes(value: Any) -> Iterator[Document]:
    if isinstance(value, dict) and isinstance(value.get("__loader__"), str):
        yield value
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _walk_nodes(child)
