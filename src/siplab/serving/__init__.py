"""The loader module that stored MLflow models refer to."""
