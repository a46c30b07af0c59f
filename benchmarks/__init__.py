"""Timings and full-size simulations, which print the tables of the docs. CONTRIBUTING.md lists them."""
