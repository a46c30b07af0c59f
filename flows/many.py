"""One command for many specs, each as a subflow."""

from prefect import flow

from timecut.records import Batch
from timecut.runtime.handover import handed_options
from timecut.tasks.many import run_command
from timecut.tasks.pool import pool_of


@flow(name="timecut-many", persist_result=False)
def many(command: str, specs: list[str], workers: int | str | None = None) -> Batch:
    """Check, validate, monitor or backtest each spec."""
    options = dict(handed_options.get() or {})
    with pool_of(workers) as pool:
        begun = [pool.begin(run_command, command, spec, options) for spec in specs]
        return Batch(tuple(outcome() for outcome in begun))
