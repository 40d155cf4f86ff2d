# For 'siplab tune': a grid over the SVM's C and gamma, and the lag, that contains SIPEC's best parameters.
defaults:
  - override /feature: ac
  - override /classifier: svm_paper
  - override /protocol: balanced_holdout_paper
  - override /search: grid
