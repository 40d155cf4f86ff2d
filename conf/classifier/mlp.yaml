# One hidden layer, for up to a few hundred features. For thousands, use mlp_wide.
_target_: siplab.classifiers.DropoutMLPClassifier
n_hidden: 128
input_dropout: 0.1
dropout: 0.5
epochs: 20
batch_size: 64
learning_rate: 0.003
weight_decay: 1.0
group_power: 0.0
random_state: ${seed}
space:
  n_hidden: choice(32, 128, 256)
  input_dropout: interval(0, 0.5)
  learning_rate: tag(log, interval(0.0003, 0.01))
  weight_decay: tag(log, interval(0.03, 10))
