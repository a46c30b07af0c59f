"""Models that timecut did not implement: a user's MLflow model, or an estimator named by its import path.

Such a model is stored in its library's own format, which is valid only for the versions that wrote it. It runs in
this process if those versions equal ours, and otherwise in a subprocess, with any interpreter.
"""
