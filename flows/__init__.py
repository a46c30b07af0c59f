"""Prefect flows. Each is the method in order: read, check, freeze, score, judge, record, notify."""

from importlib import import_module

from timecut.runtime.environment import importing, keep_private

keep_private()
with importing():  # Here, so that a deployed run gains as much as a command. It brings in all three libraries.
    import_module("timecut.tasks.check")
