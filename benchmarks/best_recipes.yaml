# The candidate configs that best_search.py evaluates. `anchors` only defines the values that they share.
anchors:
  - &esm2_8m feature=esm2_vote classifier=logistic_wide
  - &esm2_35m feature=esm2_vote classifier=logistic_wide feature.parts.esm2.model=facebook/esm2_t12_35M_UR50D
  - &all_layers feature.parts.esm2.layers=[1,2,3,4,5,6,7,8,9,10,11,12]
  - &even_layers feature.parts.esm2.layers=[2,4,6,8,10,12]
  - &per_residue_vote feature.parts.homolog_vote.per_residue=true feature.parts.homolog_vote.power=2.5
    feature.parts.homolog_vote.prior_bits=0.25
  - &attention feature=esm2_residues classifier=attention
  - &grouped_column ["Yeast, grouped"]
  - &yeast_columns ["Yeast, grouped", "Yeast, random"]
  - &all_columns ["Yeast, grouped", "Yeast, random", "Human, grouped", "Human, random"]
  - &kernel classifier=kernel_ridge classifier.n_centres=2000 feature.weights.homolog_vote=8
  - &stronger_ridge classifier.C=0.00015 feature.weights.homolog_vote=30 feature.weights.length=15

candidates:
  "8M: mean and maximum of every layer, length and vote (`best_8m`)": {overrides: [*esm2_8m], columns: *yeast_columns}
  "8M: the same, voting by bits a residue": {overrides: [*esm2_8m, *per_residue_vote], columns: ["Yeast, random"]}
  "8M: the same, voting by squared bits":
    {overrides: [*esm2_8m, feature.parts.homolog_vote.power=2], columns: ["Yeast, random"]}
  "8M, last layer: plain mean and length":
    overrides: ["feature/parts=[esm2,length] classifier=logistic_wide classifier.C=0.003 +feature.weights.length=10"]
    columns: *grouped_column
  "8M, last layer: `classifier=attention`": {overrides: [*attention], columns: *grouped_column}
  "8M, last layer: attention with a higher rate":
    {overrides: [*attention, classifier.learning_rate=0.001], columns: *grouped_column}
  "8M, last layer: attention with a higher rate, dropout and decay":
    overrides: [*attention, classifier.learning_rate=0.001 classifier.weight_decay=30 classifier.dropout=0.5]
    columns: *grouped_column
  "35M: every layer, with a stronger ridge": {overrides: [*esm2_35m, *all_layers, *stronger_ridge], columns: *grouped_column}
  "35M: every layer, mean alone":
    {overrides: [*esm2_35m, *all_layers, "feature.parts.esm2.pooling=[mean]"], columns: *grouped_column}
  "35M: layers 7 to 12": {overrides: [*esm2_35m, "feature.parts.esm2.layers=[7,8,9,10,11,12]"], columns: *grouped_column}
  "35M: every third layer": {overrides: [*esm2_35m, "feature.parts.esm2.layers=[3,6,9,12]"], columns: *grouped_column}
  "35M: even layers": {overrides: [*esm2_35m, *even_layers], columns: *all_columns}
  "35M: even layers, with a stronger ridge": {overrides: [*esm2_35m, *even_layers, *stronger_ridge], columns: *grouped_column}
  "35M: even layers, with the standard deviation too":
    {overrides: [*esm2_35m, *even_layers, "feature.parts.esm2.pooling=[mean,max,std]"], columns: *grouped_column}
  "**35M: even layers, voting by bits a residue**": {overrides: [*esm2_35m, *even_layers, *per_residue_vote], columns: *all_columns}
  "The same, with layers 1 and 3 too":
    {overrides: [*esm2_35m, "feature.parts.esm2.layers=[1,2,3,4,6,8,10,12]", *per_residue_vote], columns: *all_columns}
  "The same, with balanced classes":
    overrides: [*esm2_35m, *even_layers, *per_residue_vote, classifier.class_weight=balanced classifier.C=0.00007,
      feature.weights.homolog_vote=30]
    columns: *yeast_columns
  "The same, with `mlp_wide`": {overrides: [*esm2_35m, *even_layers, *per_residue_vote, classifier=mlp_wide], columns: *yeast_columns}
  "The same, with kernel ridge":
    {overrides: [*esm2_35m, *even_layers, *per_residue_vote, *kernel, classifier.gamma=0.7 classifier.alpha=2], columns: *all_columns}
  "The same, with a narrower kernel":
    {overrides: [*esm2_35m, *even_layers, *per_residue_vote, *kernel, classifier.gamma=2 classifier.alpha=1], columns: *yeast_columns}
  "The same, with a narrower kernel on means alone":
    overrides: [*esm2_35m, *even_layers, *per_residue_vote, *kernel, classifier.gamma=1.5 classifier.alpha=1,
      "feature.parts.esm2.pooling=[mean]"]
    columns: *yeast_columns
  "The same, with a `stack` of logistic regression and kernel ridge":
    overrides: [*esm2_35m, *even_layers, *per_residue_vote, classifier=stack ~classifier.members.boosting,
      feature.weights.homolog_vote=14 classifier.members.logistic.C=0.0003 classifier.members.kernel_ridge.alpha=2,
      classifier.members.kernel_ridge.gamma=0.7 classifier.members.kernel_ridge.n_centres=1500]
    columns: *all_columns
  "35M: `boosting` on the last layer's mean, composition, length and vote":
    overrides: ["feature/parts=[composition,length,homolog_vote,esm2] classifier=boosting", *per_residue_vote,
      feature.parts.esm2.model=facebook/esm2_t12_35M_UR50D, "feature.parts.esm2.layers=[12]"]
    columns: *yeast_columns

search:
  description: Ten trials in each training set, over the ridge and the vote's weight, prior and power, for the row in bold.
  overrides: [feature=esm2_35m_best classifier=logistic_wide search.trials=10 search.storage=null,
    "classifier.space.C=tag(log,interval(0.00005,0.002))"]
  columns: ["Yeast, grouped", "Human, random"]
