# Gradient-boosted trees.
_target_: sklearn.ensemble.HistGradientBoostingClassifier
max_iter: 200
learning_rate: 0.03
max_leaf_nodes: 8
min_samples_leaf: 20
max_features: 0.3
max_bins: 32
l2_regularization: 10.0
early_stopping: false # its validation split would separate homologs
random_state: ${seed}
space:
  learning_rate: tag(log, interval(0.01, 0.2))
  max_leaf_nodes: choice(4, 8, 16, 32)
  min_samples_leaf: choice(5, 20, 50)
  l2_regularization: tag(log, interval(0.1, 100))
