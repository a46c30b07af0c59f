"""A sequence of every command, whose `--json` output is recorded from release 0.2.0 and compared with ours.

To record it, run this file with that release (commit c494258, Python 3.11, that commit's `constraints.txt`).
"""

import json
import lzma
import os
import re
import subprocess
import sys
import tarfile
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

RECORDING_PATH = Path(__file__).with_name("release_0_2_0.json.xz")
CASES_ARCHIVE = Path(__file__).parents[1] / "stored" / "format_1_extended.tar.xz"
SPEC = """
name = "docket"
cut = 2020-01-01

[data]
path = "cases.csv"
id = "matter_id"
opened = "filed"
closed = "closed"
features = ["court", "claim", "amount_claimed", "defendants", "has_counsel", "prior_cases"]
segments = ["court"]

[targets.settles]
kind = "event"
outcome = "disposition"
event = ["Settled"]
horizon = "6 months"
triage = { accuracy_floor = 0.6 }
gate = { max_ece = 0.08, min_auc = 0.6 }

[targets.vendor]
kind = "event"
outcome = "disposition"
event = ["Settled"]
horizon = "6 months"
stated = "vendor_chance"

[targets.duration]
kind = "duration"
unit = "months"

[targets.payout]
kind = "amount"
outcome = "payout"
horizon = "12 months"

[targets.severity]
kind = "score"
outcome = "severity"
options = ["low", "medium", "high"]
horizon = "12 months"
"""
COMMANDS = {
    "init": "init cases.csv --out draft.toml",
    "score_event": "score cases.csv --stated vendor_chance --outcome disposition --event Settled --by court",
    "score_choice": "score cases.csv --stated low=p_low medium=p_medium high=p_high --outcome severity --ordered",
    "score_band": "score cases.csv --stated days_low days_high --outcome docket_entries --band",
    "check": "check spec.toml --as-of 2021-12-31",
    "check_many": "check spec.toml leaky.toml --as-of 2021-12-31",
    "backtest": "backtest spec.toml --cut 2021-01-01 --cuts 2 --as-of 2021-12-31",
    "validate_blocked": "validate leaky.toml --as-of 2021-12-31",
    "validate": "validate spec.toml --as-of 2021-12-31",
    "validate_challenger": "validate spec.toml --cut 2020-04-01 --as-of 2022-06-30",
    "recalibrate": "recalibrate spec.toml --target vendor --as-of 2022-12-31 --reuse-holdout Approved",
    "monitor_alerts": "monitor spec.toml --as-of 2023-09-30",
    "monitor_recovery": "monitor spec.toml",
    "predict": "predict spec.toml cases.csv --unvalidated",
    "sign": "sign spec.toml --target settles --name Audit --note Approved",
    "rollback": "rollback spec.toml --target duration --reason Regression",
    "status": "status spec.toml",
    "verify": "verify {run_id} --data cases.csv",
    "missing_spec": "validate missing.toml",
    "serve": "serve missing.toml",
    "ui": "ui missing.toml",
    "demo": "demo",
}
"""`serve` and `ui` run until they are stopped, so only their error output is recorded."""
RUN_SPECIFIC_FIELDS = {"day", "code_version", "report", "predictions"}


def normalize_output(value):
    """Replace the values that differ between two runs: run ids, the current date and absolute paths."""
    if isinstance(value, dict):
        return {
            key: f"<{key}>" if key in RUN_SPECIFIC_FIELDS and item else normalize_output(item)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [normalize_output(item) for item in value]
    if isinstance(value, str):
        return re.sub(r"\b[0-9a-f]{32}\b", "<run_id>", value.replace(str(Path.cwd()), "<project>"))
    return value


def run_scenario(run_cli):
    """Run `COMMANDS` in the current directory with `run_cli(*arguments)`, and return each normalized output."""
    with tarfile.open(CASES_ARCHIVE) as archive:
        archive.extract("cases.csv", filter="data")
    Path("spec.toml").write_text(SPEC)
    Path("leaky.toml").write_text(SPEC.replace('"docket"', '"leaky"').replace("prior_cases", "docket_entries"))
    outputs = {}
    for name, command in COMMANDS.items():
        run_id = outputs["validate"]["targets"]["settles"]["run_id"] if name == "verify" else None
        outputs[name] = run_cli(*command.format(run_id=run_id).split())
    return normalize_output(outputs)


def run_in_subprocess(*arguments):
    process = subprocess.run([sys.executable, "-m", "timecut", *arguments, "--json"], capture_output=True, text=True)
    return json.loads(process.stdout)


if __name__ == "__main__":
    os.environ.pop("TIMECUT_HOME", None)
    with TemporaryDirectory() as directory, chdir(directory):
        RECORDING_PATH.write_bytes(lzma.compress(json.dumps(run_scenario(run_in_subprocess), indent=1).encode()))
