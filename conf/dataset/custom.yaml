# Set either `positives` and `negatives`, or `sequences` and `labels`, or `table`.
_target_: siplab.load_custom
name: custom
positives: null # FASTA
negatives: null # FASTA
sequences: null # FASTA; `labels` is optional if the headers contain the labels
labels: null # a table of id and label, optionally with subunits, stratum, group and fold
table: null # a table of id, sequence and label, with the same optional columns
