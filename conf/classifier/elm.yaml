_target_: siplab.classifiers.ELMClassifier
n_hidden: 1000
alpha: null # the ridge strength; null selects it by leave-one-out error
scale: 1.0
random_state: ${seed}
space:
  n_hidden: choice(250, 500, 1000, 2000)
  scale: tag(log, interval(0.25, 4))
  alpha: tag(log, interval(0.1, 1000))
