# One hidden layer with strong dropout and weight decay, for thousands of embedding dimensions.
_target_: siplab.classifiers.DropoutMLPClassifier
n_hidden: 192
input_dropout: 0.4
dropout: 0.5
epochs: 10
batch_size: 256
learning_rate: 0.0015
weight_decay: 4.0
group_power: 0.25
random_state: ${seed}
space:
  n_hidden: choice(96, 192, 384)
  input_dropout: interval(0, 0.6)
  weight_decay: tag(log, interval(0.1, 10))
