"""A store that was moved, or restored elsewhere from a copy."""

import shutil

import mlflow
import pytest
from mlflow import MlflowClient

from tests.faults import story
from tests.support import command
from timecut.errors import TimecutError
from timecut.runtime.environment import variables
from timecut.store.tracking import FORMAT, Tracking


def test_a_moved_store_goes_on_with_its_watch_and_its_models_load(project, two_versions, hook, monkeypatch):
    monkeypatch.chdir(story.copy_of(two_versions, project / "old"))
    assert command("monitor", "spec.toml", "--as-of", "2021-02-28")[0] == 0
    moved = (project / "old").rename(project / "né w 100%")
    monkeypatch.chdir(moved)
    assert command(*story.MONITOR)[0] == 5
    assert story.sound_champion(moved) == "2"
    uri = Tracking(moved / ".timecut").uri
    with variables({"MLFLOW_TRACKING_URI": uri, "MLFLOW_REGISTRY_URI": uri}):
        model = mlflow.pyfunc.load_model("models:/docket.settles@champion")
    assert list(model.predict(story.cases().head(2))["probability"]) == list(story.cases()["true_chance"].head(2))
    assert not (project / "old").exists()


@pytest.mark.parametrize("kept_in", [".timecut/mine", "mlruns", None])
def test_a_users_own_logged_model_moves_with_the_folder(tmp_path, kept_in):
    old, new = tmp_path / "old", tmp_path / "old-restored"
    uri = Tracking(old / ".timecut").uri
    client = MlflowClient(uri, uri)
    logged = client.create_logged_model(client.create_experiment("mine", str(old / kept_in)) if kept_in else "0")
    (tmp_path / "MLmodel").write_text("flavors: {}")
    client.log_model_artifact(logged.model_id, str(tmp_path / "MLmodel"))
    client.create_registered_model("mine")
    with variables({"MLFLOW_TRACKING_URI": uri}):
        client.create_model_version("mine", logged.model_uri, model_id=logged.model_id)
    shutil.copytree(old, new)
    shutil.rmtree(old)
    for number, name in enumerate(("models:/mine/1", logged.model_uri)):
        (folder := tmp_path / str(number)).mkdir()
        assert (Tracking(new / ".timecut").download_model(name, folder).folder / "MLmodel").exists()


def test_models_that_stayed_behind_are_still_found_when_only_the_store_moves(tmp_path):
    uri = Tracking(tmp_path / "old" / ".timecut").uri
    MlflowClient(uri, uri).create_experiment("mine", place := str(tmp_path / "old" / "mlruns"))
    shutil.copytree(tmp_path / "old" / ".timecut", tmp_path / "new" / ".timecut")
    uri = Tracking(tmp_path / "new" / ".timecut").uri
    assert MlflowClient(uri, uri).get_experiment_by_name("mine").artifact_location == place


def test_a_store_that_is_put_back_while_python_runs_is_read_afresh(project, two_versions):
    story.copy_of(two_versions, project)
    assert command(*story.ROLLBACK)[0] == 0
    shutil.rmtree(project / ".timecut")
    story.copy_of(two_versions, project)
    assert story.sound_champion(project) == "2"


def test_a_store_of_a_later_format_is_refused(tmp_path):
    Tracking(tmp_path).tag_experiment("docket", "timecut.format", str(FORMAT + 1))
    with pytest.raises(TimecutError, match="Upgrade timecut"):
        Tracking(tmp_path).runs("docket")
