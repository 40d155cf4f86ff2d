# The papers' yeast dataset: 710 positives and 5,511 negatives.
_target_: siplab.load_yeast
name: yeast
