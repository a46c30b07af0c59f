"""How a flow ends: one target's trouble does not stop the others, and a deployment's state tells the verdict."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from prefect import State
from prefect.client.schemas.objects import FlowRun
from prefect.runtime import deployment

from timecut.errors import TimecutError
from timecut.notify import send_failure
from timecut.records import Result, TargetResult
from timecut.runtime.handover import handed
from timecut.runtime.outages import Outage, explained
from timecut.spec import load_spec


@dataclass
class Troubles:
    errors: dict[str, TimecutError] = field(default_factory=dict)

    def collect[Value](self, names: Iterable[str], work: Callable[[str], Value]) -> dict[str, Value]:
        """Return `work(name)` for each target for which it succeeds, and keep the errors of the others."""
        values = {}
        for name in names:
            try:
                values[name] = work(name)
            except Exception as error:
                self.errors[name] = explained(error)
                if isinstance(self.errors[name], Outage):
                    raise self.errors[name] from None
        return values

    def each(self, names: Collection[str], work: Callable[[str], TargetResult]) -> dict[str, TargetResult]:
        results = self.collect(names, work)
        for name, error in self.errors.items():
            results[name] = TargetResult("insufficient", (str(error),), sentence="It could not be run.")
        return {name: results[name] for name in names}

    def raise_first(self, result: object) -> None:
        """If any target failed, raise the first error with the `result` of the other targets."""
        for error in self.errors.values():
            error.result = result
            raise error


def conclude(result: Result, troubles: Troubles | None = None) -> Result:
    """Whoever triggers a deployment sees only its state, so there a run that must not ship fails."""
    if troubles:
        troubles.raise_first(result)
    if not handed.get() and deployment.id and result.exit_code in (3, 4):
        reasons = [finding.message for finding in result.findings if finding.blocking]
        reasons += [
            f"{name}: {each.verdict}. {' '.join(each.reasons[:1])}"
            for name, each in result.targets.items()
            if each.verdict not in ("pass", None)
        ]
        raise TimecutError(f"Exit code {result.exit_code}. {' '.join(reasons)}")
    return result


def tell_of_crash(flow: object, flow_run: FlowRun, state: State) -> None:
    """A deployed run that was killed, as for want of memory, cannot say so. Whatever started it calls this."""
    if flow_run.deployment_id and not handed.get():
        send_failure(load_spec(flow_run.parameters["spec"]), TimecutError(state.message))
