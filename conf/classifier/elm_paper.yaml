# NLPEI's Moore-Penrose solution. The paper omits the number of hidden units, so n_hidden is siplab's choice.
_target_: siplab.classifiers.ELMClassifier
n_hidden: 500
alpha: 0.0
scale: 1.0
random_state: ${seed}
space:
  n_hidden: choice(50, 100, 250, 500, 1000, 2000)
