import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_a_wheel_built_through_the_sdist_is_whole_and_tells_the_demo_outside_the_checkout(tmp_path):
    ignored = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "timecut-demo", "build", "dist")
    source = shutil.copytree(ROOT, tmp_path / "source", symlinks=True, ignore=ignored)
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, source], check=True, capture_output=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
        packed = {name for name in wheel.namelist() if name.startswith("timecut/")}
    walked = os.walk(source / "src" / "timecut", followlinks=True)
    assert packed == {
        Path(folder, name).relative_to(source / "src").as_posix() for folder, _, names in walked for name in names
    }

    demo = subprocess.run(
        [sys.executable, "-m", "timecut", "demo", "--json"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "installed")},
        capture_output=True,
        text=True,
    )
    assert demo.returncode == 0, demo.stdout[-500:]
    assert "Traceback" not in demo.stderr
    leak, vendor, good, quiet, drifted = (chapter["result"] for chapter in json.loads(demo.stdout)["chapters"])
    assert {finding["column"] for finding in leak["findings"] if finding["blocking"]} == {"docket_entries"}
    assert (vendor["targets"]["settles"]["verdict"], good["targets"]["settles"]["promoted"]) == ("fail", True)
    assert quiet["targets"]["settles"]["alerts"] == []
    assert "calibration" in [alert["signal"] for alert in drifted["targets"]["settles"]["alerts"]]


def test_older_python_gets_one_line_error(old_python, tmp_path):
    environment = os.environ | {"PYTHONPATH": str(ROOT / "src"), "PYTHONDONTWRITEBYTECODE": "1"}
    process = subprocess.run(
        [old_python, "-m", "timecut"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert (process.returncode, len(process.stderr.splitlines())) == (1, 1)
    assert process.stderr.startswith("timecut requires Python 3.15 or later;")


@pytest.mark.parametrize(
    ("statement", "deferred_modules"),
    [
        ("import timecut.cli.main", {"numpy", "pandas", "pydantic", "prefect"}),
        ("import timecut; timecut.metrics.auc", {"pandas", "sklearn", "prefect", "mlflow"}),
        ("import timecut; timecut.score", {"sklearn", "matplotlib", "jinja2", "prefect", "mlflow"}),
        ("import timecut; timecut.validate", {"sklearn", "prefect", "mlflow"}),
        ("import timecut; timecut.status", {"sklearn", "skops", "prefect"}),
    ],
)
def test_heavy_libraries_are_imported_only_when_needed(statement, deferred_modules):
    script = f"{statement}; import sys; print(*sys.modules)"
    output = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    assert deferred_modules & set(output.split()) == set()
