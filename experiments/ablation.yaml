# Five features by five classifiers.
defaults:
  - override /protocol: cv5

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      feature: nl,ac,dct,sae_pssm,fused
      classifier: elm,knn,rf,svm,rotation_forest
