# SIPEC's parameters. The paper reports only the best parameters, so the grid is siplab's choice.
_target_: siplab.classifiers.RotationForestClassifier
n_estimators: 7 # L
n_subsets: 5 # K
keep: 0.7 # r
bins: 10
sample_share: 0.75
min_samples_leaf: 1
random_state: ${seed}
space:
  keep: choice(0.5, 0.7, 0.9)
  n_subsets: choice(3, 5, 10)
  n_estimators: choice(3, 7, 15)
