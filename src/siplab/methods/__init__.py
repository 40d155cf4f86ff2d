"""`Method`, and the calibration and thresholds that convert its scores to predictions."""
