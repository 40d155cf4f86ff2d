_target_: siplab.classifiers.KernelRidgeClassifier
alpha: 3.0
gamma: 1.0 # relative to the inputs' total variance
n_centres: 3000 # null uses every training protein
group_power: 0.0
random_state: ${seed}
space:
  alpha: tag(log, interval(0.1, 30))
  gamma: tag(log, interval(0.2, 4))
