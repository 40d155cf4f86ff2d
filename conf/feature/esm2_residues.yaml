# Each residue as its hidden state in one layer of ESM-2, for a classifier with per-residue input.
_target_: siplab.features.Esm2Residues
model: facebook/esm2_t6_8M_UR50D
layer: -1
precision: int8
device: auto
