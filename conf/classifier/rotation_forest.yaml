_target_: siplab.classifiers.RotationForestClassifier
n_estimators: 10 # L
n_subsets: 5 # K
keep: 0.7 # r
bins: 10
sample_share: 0.75
min_samples_leaf: 5
random_state: ${seed}
space:
  n_subsets: choice(3, 5, 10, 20)
  keep: interval(0.2, 1.0)
  min_samples_leaf: choice(1, 5, 20)
