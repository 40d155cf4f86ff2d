"""Trained models: training, serialization, the model card and prediction."""
