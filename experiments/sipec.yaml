# SIPEC as published: autocovariance, a rotation forest, the balanced holdout.
defaults:
  - override /feature: ac
  - override /classifier: rotation_forest_paper
  - override /protocol: balanced_holdout_paper
