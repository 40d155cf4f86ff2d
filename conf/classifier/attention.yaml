# Attention pooling. It requires a per-residue feature, such as esm2_residues.
_target_: siplab.classifiers.AttentionPoolingClassifier
heads: 4
dropout: 0.3
weight_decay: 3.0
epochs: 4
batch_size: 32
learning_rate: 0.0003
random_state: ${seed}
space:
  heads: choice(1, 4, 8)
  learning_rate: tag(log, interval(0.0001, 0.01))
  weight_decay: tag(log, interval(0.3, 30))
