"""Markdown tables, printed a row at a time, since a row can take minutes."""


def heading(*names: object) -> None:
    print()
    row(*names)
    print("|" + "---|" * len(names), flush=True)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
