# SIPEC's SVM, on features scaled to [0, 1]. The paper reports only the best parameters, so the grid is siplab's choice.
_target_: siplab.classifiers.UnitRangeSVC
C: 10.0
gamma: 10.0
space:
  C: choice(0.1, 1.0, 10.0, 100.0, 1000.0)
  gamma: choice(0.01, 0.1, 1.0, 10.0, 100.0)
