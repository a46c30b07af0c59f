"""Were a model's probabilities and bands right on a period it never saw, and are they still?

Names are imported on first use, so that `timecut --help` and `timecut.metrics` import no flow.
"""

import sys

if sys.version_info < (3, 15):
    sys.exit(f"timecut requires Python 3.15 or later; {sys.executable} is Python {sys.version.split()[0]}.")

# An older Python cannot parse `lazy import`, and would raise SyntaxError before the version check.
__lazy_modules__ = [
    "timecut.api",
    "timecut.drafting",
    "timecut.errors",
    "timecut.metrics",
    "timecut.metrics.estimate",
    "timecut.review",
    "timecut.scoring",
    "timecut.spec",
    "timecut.story",
]

import timecut.metrics as metrics
from timecut.api import backtest, check, monitor, predict, recalibrate, run_many, validate
from timecut.drafting import draft_spec as init
from timecut.errors import InputError, TimecutError
from timecut.metrics.estimate import Estimate
from timecut.review import rollback, sign, status, verify
from timecut.scoring import score
from timecut.spec import Spec, load_spec
from timecut.story import demo

__version__ = "0.3.0.dev0"
__all__ = [
    "Estimate",
    "InputError",
    "Spec",
    "TimecutError",
    "backtest",
    "check",
    "demo",
    "init",
    "load_spec",
    "metrics",
    "monitor",
    "predict",
    "recalibrate",
    "rollback",
    "run_many",
    "score",
    "sign",
    "status",
    "validate",
    "verify",
]
