"""Protocols, the split plan, the runner, metrics, baselines and results."""
