# Kernel ridge on every training protein, with lower weights for large homology groups.
defaults:
  - kernel_ridge
  - _self_

alpha: 1.8
gamma: 0.4
n_centres: null
group_power: 0.25
