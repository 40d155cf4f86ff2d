_target_: sklearn.svm.SVC
C: 1.0
gamma: scale
class_weight: balanced
space:
  C: tag(log, interval(0.03, 100))
  gamma: tag(log, interval(1e-4, 0.3))
