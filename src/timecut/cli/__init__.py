"""The command line: arguments in, one call to the Python API, a table or JSON out."""
