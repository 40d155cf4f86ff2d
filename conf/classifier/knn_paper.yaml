# NLPEI specifies no parameters for its KNN, so these are scikit-learn's defaults.
_target_: sklearn.neighbors.KNeighborsClassifier
n_neighbors: 5
weights: uniform
space:
  n_neighbors: choice(1, 3, 5, 9, 15)
