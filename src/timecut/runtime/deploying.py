"""A spec's two Prefect deployments, for `timecut serve` and for a work pool alike."""

from collections.abc import Sequence
from pathlib import Path

lazy from prefect.client.schemas.schedules import CronSchedule
lazy from prefect.deployments.runner import RunnerDeployment
lazy from prefect.types.entrypoint import EntrypointType

from timecut.errors import InputError
from timecut.runtime.connection import connected
from timecut.runtime.environment import keep_private
from timecut.spec import Spec, load_spec
lazy from timecut.flows.monitor import monitor
lazy from timecut.flows.validate import validate


def load_specs(paths: Sequence[str | Path]) -> list[Spec]:
    """Deployments are named after their specs, so two specs of one name would replace each other's."""
    keep_private()

    specs: dict[str, Spec] = {}
    for spec in map(load_spec, paths):
        if specs.setdefault(spec.name, spec).file != spec.file:
            raise InputError(f"{specs[spec.name].file} and {spec.file} are both named {spec.name}. Rename one.")
        try:
            CronSchedule(cron=spec.schedule)
        except ValueError:
            raise InputError(
                f'{spec.file}: schedule = "{spec.schedule}" is not a cron line. "0 6 1 * *" is 06:00 UTC on the 1st.'
            ) from None
    return list(specs.values())


def deployments_of(spec: Spec, pool: str | None = None) -> tuple[RunnerDeployment, RunnerDeployment]:
    """The scheduled monitor, and the validation on demand. Of the spec, only its name and path reach Prefect."""

    monthly, on_demand = (
        RunnerDeployment.from_flow(
            flow,
            spec.name,
            cron=cron,
            parameters={"spec": str(spec.file)},
            tags=["timecut"],
            work_pool_name=pool,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        for flow, cron in ((monitor, spec.schedule), (validate, None))
    )
    return monthly, on_demand


def deploy(paths: Sequence[str | Path], pool: str) -> list[str]:
    """Put each spec's deployments on a work pool of the server at PREFECT_API_URL. Gives their names."""
    specs = load_specs(paths)
    with connected(None):
        deployments = [each for spec in specs for each in deployments_of(spec, pool)]
        for deployment in deployments:
            deployment.apply()
    return [deployment.full_name for deployment in deployments]
