_target_: sklearn.linear_model.LogisticRegression
C: 0.1
max_iter: 1000
class_weight: null
space:
  C: tag(log, interval(1e-4, 100))
