"""The commands as Python functions. No other package imports Hydra's public API."""
