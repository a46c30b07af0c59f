"""The one module that talks to MLflow. It uses no global run or URI, so it leaves a caller's own MLflow work alone."""

import json
import os
import platform
import re
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4
from zlib import crc32

import mlflow
from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag
from mlflow.exceptions import MlflowException
from mlflow.models import Model
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from timecut.errors import InputError, TimecutError
from timecut.records import Source
from timecut.runtime.environment import variables
from timecut.runtime.outages import Outage, explained
from timecut.secrets import redact
from timecut.store import local
from timecut.store.view import VIEW_TAGS

FORMAT = 2
"""Of everything that we store. A later release reads every earlier one."""
_ABSENT = ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE")
_DATABASES = ("sqlite", "postgresql", "mysql", "mssql")
_MAX_TEXT = 5000


@dataclass(frozen=True)
class Run:
    id: str
    status: str
    tags: dict[str, str]
    metrics: dict[str, float]


@dataclass(frozen=True)
class Point:
    """A metric's value, at a step of its series."""

    name: str
    value: float
    step: int = 0
    milliseconds: int | None = None


@dataclass(frozen=True)
class Registered:
    """A version of a registered model."""

    model: str
    number: str
    run_id: str
    tags: dict[str, str]


@dataclass(frozen=True)
class Foreign:
    """Someone's MLflow model, downloaded."""

    folder: Path
    tags: dict[str, str]
    """Of its version, its logged model or its run, and its metadata."""


def tracking_uri(home: Path) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or local.prepare(home, lambda uri: MlflowClient(uri, uri))


def store_exists(home: Path) -> bool:
    return bool(os.environ.get("MLFLOW_TRACKING_URI")) or (home / "mlflow.db").exists()


class Tracking:
    """Runs, their files and the model registry."""

    def __init__(self, home: Path) -> None:
        self.home, self.uri = home, tracking_uri(home)
        self.shared = bool(os.environ.get("MLFLOW_TRACKING_URI"))
        self.registry_uri = (self.shared and os.environ.get("MLFLOW_REGISTRY_URI")) or self.uri
        self._client = MlflowClient(self.uri, self.registry_uri)
        self._experiments: dict[str, str] = {}
        self._locations: dict[str, str] = {}
        self.scratch_root = home / "scratch"
        self.before_write: Callable[[], None] = lambda: None
        """Raises if another machine has taken this run's turn."""

    @property
    def _writer(self) -> MlflowClient:
        self.before_write()
        return self._client

    def find_experiment(self, name: str) -> str | None:
        if name not in self._experiments and (found := self._client.get_experiment_by_name(name)):
            if found.lifecycle_stage != "active":
                raise InputError(f"The experiment {name} was deleted in MLflow. Restore it, or rename the spec.")
            if int(stored := found.tags.get("timecut.format", FORMAT)) > FORMAT:
                raise TimecutError(f"{name} was stored in format {stored}, by a later timecut. Upgrade timecut.")
            self._experiments[name] = found.experiment_id
        return self._experiments.get(name)

    def upgrade_format(self, name: str) -> None:
        """Tag an experiment with `FORMAT` before writing to it, so that an earlier release refuses to misread it."""
        if self.find_experiment(name) and self.experiment_tags(name).get("timecut.format") != str(FORMAT):
            self.tag_experiment(name, "timecut.format", str(FORMAT))

    def latest_experiment(self) -> str | None:
        """The id of the spec that was first run most recently."""
        found = self._client.search_experiments(
            filter_string="tags.`timecut.format` != ''", order_by=["creation_time DESC"]
        )
        return next((str(each.experiment_id) for each in found if "." not in each.name), None)

    def experiment(self, name: str) -> str:
        """Its id. It is created if need be."""
        if found := self.find_experiment(name):
            return found
        tags, location = {"timecut.format": str(FORMAT), "mlflow.experimentKind": "custom_model_development"}, None
        if self.uri.startswith(_DATABASES):  # Else MLflow puts files in ./mlruns, wherever a run happens to start.
            location = (self.home / local.ARTIFACTS / uuid4().hex[:8]).as_uri()
        with _tolerating("RESOURCE_ALREADY_EXISTS"):
            self._client.create_experiment(name, location, tags | VIEW_TAGS)
        return self.experiment(name)

    def experiment_tags(self, name: str) -> dict[str, str]:
        return dict(self._client.get_experiment(self.experiment(name)).tags)

    def tag_experiment(self, name: str, key: str, value: str | None) -> None:
        """None removes the tag."""
        if value is not None:
            self._client.set_experiment_tag(self.experiment(name), key, value)
            return
        with _tolerating(*_ABSENT):
            self._client.delete_experiment_tag(self.experiment(name), key)

    def start_run(self, experiment: str, name: str, tags: Mapping[str, str], *, parent: str | None = None) -> str:
        own = {"timecut.format": str(FORMAT), "mlflow.source.name": "timecut", "mlflow.source.type": "JOB"}
        own |= {"mlflow.parentRunId": parent} if parent else {}
        run = self._writer.create_run(self.experiment(experiment), tags=_short(tags) | own, run_name=name)
        self._locations[run.info.run_id] = run.info.artifact_uri
        return str(run.info.run_id)

    def log(
        self,
        run: str,
        *,
        metrics: Iterable[Point] = (),
        params: Mapping[str, str] | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> None:
        now = int(time.time() * 1000)
        self._writer.log_batch(
            run,
            [Metric(safe_key(each.name), each.value, each.milliseconds or now, each.step) for each in metrics],
            [Param(key, value) for key, value in _short(params or {}).items()],
            [RunTag(key, value) for key, value in _short(tags or {}).items()],
        )

    def log_source(self, run: str, source: Source) -> None:
        place, profile = json.dumps({"uri": source.name}), json.dumps({"num_rows": source.rows})
        dataset = Dataset(source.name[-200:], source.fingerprint[:32], "local", place, profile=profile)
        self._writer.log_inputs(run, [DatasetInput(dataset, [InputTag("mlflow.data.context", "validation")])])

    def finish(self, run: str, status: str = "FINISHED") -> None:
        self._writer.set_terminated(run, status)

    def delete_run(self, run: str) -> None:
        self._writer.delete_run(run)

    def run(self, run: str) -> Run | None:
        with _tolerating(*_ABSENT):
            return _run(self._client.get_run(run))
        return None

    def runs(self, experiment: str, *, status: str | None = None, tags: Mapping[str, str] | None = None) -> list[Run]:
        """Our runs, oldest first. Tag values are names and numbers of our own, which hold no quote."""
        if not (found := self.find_experiment(experiment)):
            return []
        terms = [
            f"tags.`{key}` = '{value}'" for key, value in {"mlflow.source.name": "timecut", **(tags or {})}.items()
        ]
        query = " AND ".join([*terms, *([f"attributes.status = '{status}'"] if status else [])])
        runs, token = [], None
        while True:
            page = self._client.search_runs([found], query, order_by=["attributes.start_time ASC"], page_token=token)
            runs += [_run(run) for run in page]
            if not (token := page.token):
                return runs

    @contextmanager
    def writing(self, run: str) -> Iterator[Path]:
        """A folder whose contents become the run's files."""
        with self.scratch() as folder:
            yield folder
            self.before_write()
            files = self._files(run)
            if self.shared:
                files.log_artifacts(str(folder))
            else:  # MLflow copies over the old file, which a kill or a full disk would leave cut short.
                local.move_files(folder, files.artifact_uri)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        self.scratch_root.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=self.scratch_root) as folder:
            yield Path(folder)

    def file(self, run: str, path: str) -> Path:
        """A run's file or folder on this machine. Do not change it: in a local store it is the original."""
        files = self._files(run)
        if files.artifact_uri.startswith(("file:", "/")):
            return Path(files.download_artifacts(path))
        folder = self.home / "downloads" / run
        folder.mkdir(parents=True, exist_ok=True)
        return Path(files.download_artifacts(path, str(folder)))

    @contextmanager
    def replacing(self, run: str, key: str, tags: Mapping[str, str] | None = None) -> Iterator[Path]:
        """A folder that replaces the run's `key` all at once, with `tags`: a kill leaves the old or the new."""
        name = uuid4().hex
        with self.writing(run) as folder:
            (folder / key / name).mkdir(parents=True)
            yield folder / key / name
        self.log(run, tags={f"timecut.{key}": name, **(tags or {})})
        files = self._files(run)
        for old in files.list_artifacts(key):
            if old.path != f"{key}/{name}":
                files.delete_artifacts(old.path)
        shutil.rmtree(self.home / "downloads" / run / key, ignore_errors=True)

    def kept(self, run: Run, key: str) -> Path | None:
        """The folder that `replacing` last completed."""
        name = run.tags.get(f"timecut.{key}")
        return self.file(run.id, f"{key}/{name}") if name else None

    def _files(self, run: str) -> Any:
        if run not in self._locations:
            self._locations[run] = self._client.get_run(run).info.artifact_uri
        return get_artifact_repository(self._locations[run], tracking_uri=self.uri, registry_uri=self.registry_uri)

    def register(self, model: str, run: str, tags: Mapping[str, str], about: str) -> Registered:
        """A new version, from the run's folder `model`."""
        with _tolerating("RESOURCE_ALREADY_EXISTS"):
            self._writer.create_registered_model(model, description=about)
        return _registered(self._writer.create_model_version(model, f"runs:/{run}/model", run, _short(tags)))

    def versions(self, model: str) -> list[Registered]:
        """Oldest first."""
        found = self._client.search_model_versions(f"name = '{model}'")
        return sorted(map(_registered, found), key=lambda version: int(version.number))

    def tag_version(self, version: Registered, tags: Mapping[str, str]) -> None:
        for key, value in _short(tags).items():
            self._writer.set_model_version_tag(version.model, version.number, key, value)

    def untag_version(self, version: Registered, key: str) -> None:
        self._writer.delete_model_version_tag(version.model, version.number, key)

    def describe_version(self, version: Registered, markdown: str) -> None:
        self._writer.update_model_version(version.model, version.number, markdown[:_MAX_TEXT])

    def delete_version(self, version: Registered) -> None:
        self._writer.delete_model_version(version.model, version.number)

    def aliased(self, model: str, alias: str) -> Registered | None:
        with _tolerating(*_ABSENT):
            return _registered(self._client.get_model_version_by_alias(model, alias))
        return None

    def set_alias(self, version: Registered, alias: str) -> None:
        self._writer.set_registered_model_alias(version.model, alias, version.number)

    def download_model(self, uri: str, folder: Path) -> Foreign:
        try:
            # Resolving a `models:/` URI reads MLflow's global addresses, whatever client asks.
            with variables({"MLFLOW_TRACKING_URI": self.uri, "MLFLOW_REGISTRY_URI": self.registry_uri}):
                uri, tags = self._resolve(uri)
                path = Path(mlflow.artifacts.download_artifacts(uri, dst_path=str(folder)))
                model = Model.load(str(path))
        except (MlflowException, OSError) as error:
            if isinstance(outage := explained(error), Outage):
                raise outage from None
            raise InputError(redact(f"{uri}: no MLflow model could be fetched from there ({error}).")) from None
        run = self.run(model.run_id) if model.run_id else None
        logged: dict[str, str] = {}
        if model.model_id:
            with _tolerating(*_ABSENT):
                logged = self._client.get_logged_model(model.model_id).tags
        metadata = {key: str(value) for key, value in (model.metadata or {}).items()}
        return Foreign(path, (run.tags if run else {}) | metadata | logged | tags)

    def _resolve(self, uri: str) -> tuple[str, dict[str, str]]:
        """An alias is pinned to its version first, so that the tags are those of the model that is fetched."""
        if not (match := re.fullmatch(r"models:/([^/@]+)(?:/(\d+|latest)|@(.+))", uri)):
            return uri, {}
        name, number, alias = match.groups()
        if alias:
            version = self._client.get_model_version_by_alias(name, alias)
        elif number == "latest":
            version = max(self._client.get_latest_versions(name), key=lambda each: int(each.version))
        else:
            version = self._client.get_model_version(name, number)
        return f"models:/{name}/{version.version}", version.tags


def describe_pyfunc(folder: Path, data: str, loader: str, requirements: list[str], metadata: Mapping[str, str]) -> None:
    """Make `folder`, which holds `data`, an MLflow model. `save_model` would first search the installed packages."""
    python, listed = platform.python_version(), "-r requirements.txt"
    environments = {  # JSON is YAML too.
        "conda.yaml": {"channels": ["conda-forge"], "dependencies": [f"python={python}", "pip", {"pip": requirements}]},
        "python_env.yaml": {"python": python, "build_dependencies": ["pip"], "dependencies": [listed]},
    }
    for name, keys in environments.items():
        (folder / name).write_text(json.dumps(keys, indent=2), encoding="utf-8")
    (folder / "requirements.txt").write_text("\n".join(requirements), encoding="utf-8")
    model = Model(metadata=dict(metadata))
    mlflow.pyfunc.add_to_model(model, loader, data, conda_env="conda.yaml", python_env="python_env.yaml")
    model.save(str(folder / "MLmodel"))


def safe_key(name: str) -> str:
    """MLflow refuses most punctuation in names. A changed name gets a suffix, so that two never become one."""
    safe = re.sub(r"[^\w .-]|\.(?=\.|$)|^\.", "_", name)[:200]
    return name if safe == name else f"{safe}_{crc32(name.encode()) % 0x10000:04x}"


@contextmanager
def _tolerating(*codes: str) -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if error.error_code not in codes:
            raise


def _short(texts: Mapping[str, str]) -> dict[str, str]:
    return {safe_key(key): str(value)[:_MAX_TEXT] for key, value in texts.items()}


def _run(run: Any) -> Run:
    return Run(run.info.run_id, run.info.status, run.data.tags, run.data.metrics)


def _registered(version: Any) -> Registered:
    return Registered(version.name, str(version.version), version.run_id or "", version.tags)
