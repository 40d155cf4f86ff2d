# NLPEI as published: word2vec and autoencoder features, an ELM, random five-fold.
defaults:
  - override /feature: fused
  - override /classifier: elm_paper
  - override /protocol: cv5_paper
