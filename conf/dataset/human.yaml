# The papers' human dataset: 1,441 positives and 15,938 negatives.
_target_: siplab.load_human
name: human
negatives: null # a FASTA file that replaces the published negatives
