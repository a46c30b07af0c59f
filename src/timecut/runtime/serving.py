"""`timecut serve`: the monthly schedule and validation on demand, with the Prefect UI on loopback."""

import os
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from timecut.errors import TimecutError
from timecut.runtime.connection import server_variables
from timecut.runtime.deploying import load_specs
from timecut.runtime.embedded import Server
from timecut.runtime.environment import ONE_HEAP, set_defaults
from timecut.runtime.tether import tethered, until_stopped


def serve(specs: Sequence[str | Path], port: int = 4200) -> None:
    """Run until stopped. With PREFECT_API_URL set, the deployments go on that server and none is started."""
    jobs = load_specs(specs)
    set_defaults(ONE_HEAP | {"PREFECT_RUNNER_POLL_FREQUENCY": "2"})  # By default a run would wait up to ten seconds.
    with until_stopped(), ExitStack() as running:
        server = None if os.environ.get("PREFECT_API_URL") else Server(jobs[0].home, port)
        if server:
            running.callback(server.stop)
        variables, files = server_variables(server), [str(job.file) for job in jobs]
        runner = running.enter_context(tethered("timecut.runtime.runner", files, variables, sys.stderr.fileno()))
        print(f"Prefect: {variables['PREFECT_API_URL'].removesuffix('/api')}")
        for job in jobs:
            print(f"  timecut-monitor/{job.name}: at {job.schedule} (UTC)\n  timecut-validate/{job.name}: on demand")
        print("Press Ctrl-C to stop.", flush=True)
        while True:
            if server and server.process.poll() is not None:
                raise TimecutError(f"The Prefect server stopped; see {server.log}.")
            if runner.poll() is not None:
                raise TimecutError("The Prefect runner stopped; its messages are above.")
            time.sleep(0.5)
