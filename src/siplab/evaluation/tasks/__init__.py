"""Prediction tasks: the classes to predict, and how predictions of them are fitted, scored, stored and shown."""
