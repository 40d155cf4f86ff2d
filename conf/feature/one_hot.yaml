# Each residue as a one-hot vector of length 21, for a classifier with per-residue input.
_target_: siplab.features.OneHot
