"""What all of our tasks have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps

from prefect import State, Task, task
from prefect.cache_policies import NO_CACHE
from prefect.utilities.annotations import opaque

from timecut.reading import Unreachable
from timecut.runtime.outages import explaining
from timecut.runtime.progress import announce

RETRY_SECONDS = [2.0, 10.0]


@dataclass(frozen=True)
class Step[**Arguments, Answer]:
    task: Task[..., Answer]

    def __call__(self, *arguments: Arguments.args, **options: Arguments.kwargs) -> Answer:
        """Its arguments are opaque, or Prefect would search the whole spec for futures in each task of each target."""
        answer: Answer = self.task(*map(opaque, arguments), **{name: opaque(each) for name, each in options.items()})
        return answer


def step[**Arguments, Answer](doing: str) -> Callable[[Callable[Arguments, Answer]], Step[Arguments, Answer]]:
    """A Prefect task that tells the terminal what it is `doing`, and whose errors hold no secret.

    Nothing is cached or persisted: hashing a large frame is slow, and MLflow is the only store.
    """

    def decorate(function: Callable[Arguments, Answer]) -> Step[Arguments, Answer]:
        @wraps(function)
        def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> Answer:
            announce(doing)
            with explaining():
                return function(*arguments, **options)

        as_task = task(
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=len(RETRY_SECONDS),
            retry_delay_seconds=RETRY_SECONDS,
            retry_condition_fn=_may_pass,
        )
        return Step(as_task(run))

    return decorate


def _may_pass(task: object, task_run: object, state: State) -> bool:
    """Only a source that is out of reach. MLflow's and Prefect's clients retry their own requests."""
    return isinstance(state.data, Unreachable)
