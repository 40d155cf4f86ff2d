precomputed:
  _target_: siplab.features.Precomputed
  path: null # an HDF5 or .npz file with one vector for each id
  space: {} # no parameters to tune
