"""All timings, as Markdown tables: python -m benchmarks [TABLE...] [--runs N]"""

from argparse import ArgumentParser

from benchmarks import everyday, external, speed
from benchmarks.printing import heading, row

TABLES = {
    table.__name__: table
    for table in (
        *(speed.monitor, speed.validate, speed.figures, speed.survival, speed.growth, speed.largest),
        *(everyday.start, everyday.commands, everyday.calls, everyday.kinds),
        *(everyday.formats, everyday.shapes, everyday.interfaces),
    )
} | {"external": external.measure_external_models}

parser = ArgumentParser(prog="python -m benchmarks")
parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"by default all: {', '.join(TABLES)}")
parser.add_argument("--runs", type=int, default=3, help="each figure is the median of so many (3)")
options = parser.parse_args()
for name in options.tables or TABLES:
    rows = TABLES[name](options.runs)
    heading(*next(rows))
    for cells in rows:
        row(*cells)
