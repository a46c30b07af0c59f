"""Put specs on a work pool: python deployments/deploy.py SPEC... [--pool NAME], with PREFECT_API_URL set.

Each spec gets `timecut-monitor/NAME`, on its schedule, and `timecut-validate/NAME`, on demand. The workers must see
it at the same absolute path. They read it afresh for every run, so only a new `schedule` needs this run again.
"""

import argparse
import os
import sys

from timecut.errors import TimecutError
from timecut.runtime.deploying import deploy

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specs", nargs="+", metavar="SPEC")
    parser.add_argument("--pool", default="timecut")
    options = parser.parse_args()
    if not os.environ.get("PREFECT_API_URL"):
        parser.error("set PREFECT_API_URL to the server that has the work pool")
    try:
        print(*deploy(options.specs, options.pool), sep="\n")
    except TimecutError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)
