"""Proteins, datasets, tasks and the built-in datasets."""
