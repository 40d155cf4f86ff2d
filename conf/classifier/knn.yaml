_target_: sklearn.neighbors.KNeighborsClassifier
n_neighbors: 25
weights: distance
space:
  n_neighbors: choice(3, 5, 10, 25, 50, 100)
  weights: choice(uniform, distance)
