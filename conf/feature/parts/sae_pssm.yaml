sae_pssm:
  _target_: siplab.features.StackedAutoEncoder
  layers: [128, 64]
  epochs: 30
  batch_size: 128
  learning_rate: 0.003
  weight_decay: 1.0e-6
  random_state: ${seed}
  space:
    layers: choice([128, 32], [128, 64], [256, 128])
    weight_decay: choice(1e-7, 1e-6, 1e-5)
