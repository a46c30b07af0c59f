"""Prefect tasks: input and output, retries, and one call into the core."""
