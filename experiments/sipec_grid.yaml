# For 'siplab tune': a grid over SIPEC's lag, r, K and L that contains the paper's best parameters.
defaults:
  - override /feature: ac
  - override /classifier: rotation_forest_paper
  - override /protocol: balanced_holdout_paper
  - override /search: grid
