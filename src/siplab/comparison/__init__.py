"""Run descriptors, paired statistics and external predictions."""
