# The metrics published in the two papers, in percent. Those of competing methods are quoted from these papers' tables.
# `feature` and `classifier` name the siplab options that rerun a row. For `external`, `dataset` is the one tested on.
papers:
  NLPEI: "NLPEI: A Novel Self-Interacting Protein Prediction Model Based on Natural Language Processing and Evolutionary Information"
  SIPEC: "SIPEC: Systematic identification of self-interacting proteins with ensemble classifiers using evolutionary information"
rows:
  - {paper: NLPEI, table: 1, dataset: human, protocol: cv, method: NLPEI, feature: fused, classifier: elm_paper, accuracy: 94.19, specificity: 99.42, npv: 94.56, roc_auc: 67.46}
  - {paper: NLPEI, table: 2, dataset: yeast, protocol: cv, method: NLPEI, feature: fused, classifier: elm_paper, accuracy: 91.29, specificity: 99.19, npv: 91.67, roc_auc: 66.55}
  - {paper: NLPEI, table: 3, dataset: human, protocol: cv, method: KNN, feature: fused, classifier: knn_paper, accuracy: 91.35, specificity: 99.05, npv: 92.12, roc_auc: 52.49}
  - {paper: NLPEI, table: 3, dataset: human, protocol: cv, method: Random forest, feature: fused, classifier: rf, accuracy: 89.58, specificity: 96.83, npv: 92.21, roc_auc: 52.99}
  - {paper: NLPEI, table: 4, dataset: yeast, protocol: cv, method: KNN, feature: fused, classifier: knn_paper, accuracy: 87.57, specificity: 97.70, npv: 89.29, roc_auc: 55.10}
  - {paper: NLPEI, table: 4, dataset: yeast, protocol: cv, method: Random forest, feature: fused, classifier: rf, accuracy: 85.44, specificity: 94.85, npv: 89.37, roc_auc: 55.12}
  - {paper: NLPEI, table: 5, dataset: human, protocol: cv, method: AC, feature: ac, classifier: elm_paper, accuracy: 91.81, specificity: 99.92, npv: 91.87, roc_auc: 49.28}
  - {paper: NLPEI, table: 5, dataset: human, protocol: cv, method: DCT, feature: dct, classifier: elm_paper, accuracy: 91.05, specificity: 98.68, npv: 92.12, roc_auc: 50.53}
  - {paper: NLPEI, table: 5, dataset: human, protocol: cv, method: NL, feature: nl, classifier: elm_paper, accuracy: 91.68, specificity: 99.97, npv: 91.71, roc_auc: 50.14}
  - {paper: NLPEI, table: 6, dataset: yeast, protocol: cv, method: AC, feature: ac, classifier: elm_paper, accuracy: 87.64, specificity: 97.91, npv: 89.19, roc_auc: 53.23}
  - {paper: NLPEI, table: 6, dataset: yeast, protocol: cv, method: DCT, feature: dct, classifier: elm_paper, accuracy: 88.31, specificity: 99.27, npv: 88.84, roc_auc: 53.20}
  - {paper: NLPEI, table: 6, dataset: yeast, protocol: cv, method: NL, feature: nl, classifier: elm_paper, accuracy: 88.41, specificity: 99.80, npv: 88.57, roc_auc: 53.00}
  - {paper: NLPEI, table: 7, dataset: human, protocol: cv, method: SPAR, accuracy: 92.09}
  - {paper: NLPEI, table: 7, dataset: human, protocol: cv, method: PSPEL, accuracy: 91.30}
  - {paper: NLPEI, table: 7, dataset: human, protocol: cv, method: SLIPPER, accuracy: 91.10}
  - {paper: NLPEI, table: 7, dataset: human, protocol: cv, method: LocFuse, accuracy: 80.66}
  - {paper: NLPEI, table: 7, dataset: human, protocol: cv, method: PPIevo, accuracy: 78.04}
  - {paper: NLPEI, table: 7, dataset: yeast, protocol: cv, method: SPAR, accuracy: 76.96}
  - {paper: NLPEI, table: 7, dataset: yeast, protocol: cv, method: PSPEL, accuracy: 86.86}
  - {paper: NLPEI, table: 7, dataset: yeast, protocol: cv, method: SLIPPER, accuracy: 71.90}
  - {paper: NLPEI, table: 7, dataset: yeast, protocol: cv, method: LocFuse, accuracy: 66.66}
  - {paper: NLPEI, table: 7, dataset: yeast, protocol: cv, method: PPIevo, accuracy: 66.28}
  - {paper: NLPEI, table: 8, dataset: human, protocol: external, method: NLPEI, feature: fused, classifier: elm_paper, accuracy: 90.73, specificity: 99.65, npv: 91.02, roc_auc: 47.96}
  - {paper: NLPEI, table: 8, dataset: yeast, protocol: external, method: NLPEI, feature: fused, classifier: elm_paper, accuracy: 88.18, specificity: 99.82, npv: 88.33, roc_auc: 50.24}
  - {paper: SIPEC, table: 1, dataset: yeast, protocol: holdout, method: SIPEC, feature: ac, classifier: rotation_forest_paper, accuracy: 80.50, specificity: 85.30, sensitivity: 42.60, mcc: 23.20, roc_auc: 63.75}
  - {paper: SIPEC, table: 2, dataset: human, protocol: holdout, method: SIPEC, feature: ac, classifier: rotation_forest_paper, accuracy: 93.70, specificity: 94.70, sensitivity: 34.00, mcc: 15.40, roc_auc: 74.63}
  - {paper: SIPEC, table: 3, dataset: yeast, protocol: holdout, method: SVM, feature: ac, classifier: svm_paper, accuracy: 78.10, specificity: 82.90, sensitivity: 40.40, mcc: 18.50, roc_auc: 63.28}
  - {paper: SIPEC, table: 4, dataset: human, protocol: holdout, method: SVM, feature: ac, classifier: svm_paper, accuracy: 91.30, specificity: 92.20, sensitivity: 39.00, mcc: 14.10, roc_auc: 74.63}
  - {paper: SIPEC, table: 5, dataset: yeast, protocol: holdout, method: SLIPPER, accuracy: 71.90, specificity: 72.18, sensitivity: 69.72, mcc: 28.42}
  - {paper: SIPEC, table: 5, dataset: yeast, protocol: holdout, method: DXECPPI, accuracy: 87.46, specificity: 94.93, sensitivity: 29.44, mcc: 28.25}
  - {paper: SIPEC, table: 5, dataset: yeast, protocol: holdout, method: PPIevo, accuracy: 66.28, specificity: 87.46, sensitivity: 60.14, mcc: 18.01}
  - {paper: SIPEC, table: 5, dataset: yeast, protocol: holdout, method: LocFuse, accuracy: 66.66, specificity: 68.10, sensitivity: 55.49, mcc: 15.77}
  - {paper: SIPEC, table: 5, dataset: yeast, protocol: holdout, method: CRS, accuracy: 72.69, specificity: 74.37, sensitivity: 59.58, mcc: 23.68}
  - {paper: SIPEC, table: 5, dataset: yeast, protocol: holdout, method: SPAR, accuracy: 76.96, specificity: 80.02, sensitivity: 53.24, mcc: 24.84}
  - {paper: SIPEC, table: 6, dataset: human, protocol: holdout, method: SLIPPER, accuracy: 91.10, specificity: 95.06, sensitivity: 47.26, mcc: 41.97}
  - {paper: SIPEC, table: 6, dataset: human, protocol: holdout, method: DXECPPI, accuracy: 30.90, specificity: 25.83, sensitivity: 87.08, mcc: 8.25}
  - {paper: SIPEC, table: 6, dataset: human, protocol: holdout, method: PPIevo, accuracy: 78.04, specificity: 25.82, sensitivity: 87.83, mcc: 20.82}
  - {paper: SIPEC, table: 6, dataset: human, protocol: holdout, method: LocFuse, accuracy: 80.66, specificity: 80.50, sensitivity: 50.83, mcc: 20.26}
  - {paper: SIPEC, table: 6, dataset: human, protocol: holdout, method: CRS, accuracy: 91.54, specificity: 96.72, sensitivity: 34.17, mcc: 36.33}
  - {paper: SIPEC, table: 6, dataset: human, protocol: holdout, method: SPAR, accuracy: 92.09, specificity: 97.40, sensitivity: 33.33, mcc: 38.36}
