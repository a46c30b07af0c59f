"""The process of `timecut serve` that starts each flow run when it is due."""

import asyncio
import sys
from collections.abc import Sequence
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.runner import Runner
from prefect.states import Crashed

from timecut.runtime.deploying import deployments_of, load_specs
from timecut.runtime.outages import explained
from timecut.spec import Spec
from timecut.store.registry import Registry
from timecut.store.tracking import Tracking, store_exists

AT_ONCE = 2
"""Flow runs. Every spec is due on the first of the month, and each run holds its cases in memory."""


async def run(specs: Sequence[Spec]) -> None:
    # A paused schedule would stay paused after a kill, and tell nobody that a run is late.
    runner = Runner("timecut", limit=AT_ONCE, pause_on_shutdown=False, prefetch_seconds=0)
    for spec in specs:
        monthly, on_demand = [await runner.aadd_deployment(each) for each in deployments_of(spec)]
        await _close_abandoned([monthly, on_demand])
        if _validated(spec):  # One run judges every month that was missed, and does nothing if none was.
            async with get_client() as client:
                await client.create_flow_run_from_deployment(monthly, name="catch-up")
    await runner.start()


async def _close_abandoned(deployments: list[UUID]) -> None:
    """The runs that a killed `serve` left would be shown as running for ever."""
    async with get_client() as client:
        for each in await client.read_flow_runs(
            deployment_filter=DeploymentFilter.model_validate({"id": {"any_": deployments}}),
            flow_run_filter=FlowRunFilter.model_validate({"state": {"type": {"any_": ["PENDING", "RUNNING"]}}}),
        ):
            await client.set_flow_run_state(each.id, Crashed(message="timecut serve was stopped."), force=True)


def _validated(spec: Spec) -> bool:
    if not store_exists(spec.home):
        return False
    try:
        tracking = Tracking(spec.home)
        return any(Registry(tracking, spec.name, name).newest() for name in spec.targets)
    except Exception:  # The monthly run will meet the same trouble, and tell people.
        return True


if __name__ == "__main__":
    try:
        asyncio.run(run(load_specs(sys.argv[1:])))
    except Exception as error:
        sys.exit(str(explained(error)))
