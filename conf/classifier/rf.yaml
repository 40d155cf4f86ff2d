# The random forest. SIPEC's "RF" is rotation_forest.
_target_: sklearn.ensemble.RandomForestClassifier
n_estimators: 100
max_features: sqrt
min_samples_leaf: 3
max_samples: 0.5
max_depth: null
random_state: ${seed}
space:
  max_features: choice(sqrt, log2, 0.2)
  min_samples_leaf: choice(1, 3, 5, 10, 20)
