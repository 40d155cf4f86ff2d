"""Time one classifier implementation for speed.py, and print its seconds, excluding imports, and its ROC AUC.

The `siplab_` workloads require siplab, and the others require the packages in peers.txt.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from measure import create_parser
from scipy.special import expit
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import scale

RIDGE_ALPHAS = np.logspace(-2, 4, 20)
RIDGE_HIDDEN_UNIT_COUNT = 1000
ELM_HIDDEN_UNIT_COUNT = 2500
SYNTHETIC_TRAIN_SIZE = 14_000
SYNTHETIC_TEST_SIZE = 3500
SYNTHETIC_FEATURE_COUNT = 164
FOREST_FEATURE_COUNT = 100
FOREST_TREE_COUNT = 20

type Workload = Callable[[], float]
"""A function that fits a classifier and returns its ROC AUC on the test set."""


class TrainTestArrays(NamedTuple):
    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


def make_synthetic_arrays() -> TrainTestArrays:
    """Return standardized float32 features, like those of siplab, with their labels."""
    sample_count = SYNTHETIC_TRAIN_SIZE + SYNTHETIC_TEST_SIZE
    X, y = make_classification(
        sample_count, SYNTHETIC_FEATURE_COUNT, n_informative=30, weights=[0.9], flip_y=0.05, random_state=0
    )
    X = ((X - X.mean(axis=0)) / X.std(axis=0)).astype(np.float32)
    X_train, X_test = np.split(X, [SYNTHETIC_TRAIN_SIZE])
    y_train, y_test = np.split(y, [SYNTHETIC_TRAIN_SIZE])
    return TrainTestArrays(X_train, y_train, X_test, y_test)


def load_hidden_activations(data_directory: Path) -> TrainTestArrays:
    """Return an ELM's hidden activations for the yeast embeddings in `data_directory`. `y_train` is -1 or 1."""
    arrays = np.load(data_directory / "yeast.npz")
    X = scale(arrays["embeddings"])
    y = arrays["labels"]
    is_test = arrays["folds"] == 0
    rng = np.random.default_rng(0)
    input_weights = rng.normal(0, X.shape[1] ** -0.5, (X.shape[1], RIDGE_HIDDEN_UNIT_COUNT))
    biases = rng.normal(size=RIDGE_HIDDEN_UNIT_COUNT)
    activations = expit(X @ input_weights + biases)
    train_targets = (2 * y[~is_test] - 1).astype(np.float32)
    return TrainTestArrays(activations[~is_test].astype(np.float32), train_targets, activations[is_test], y[is_test])


def prepare_siplab_elm(data_directory: Path) -> Workload:
    from siplab.classifiers import ELMClassifier

    X_train, y_train, X_test, y_test = make_synthetic_arrays()

    def fit_and_score() -> float:
        classifier = ELMClassifier(ELM_HIDDEN_UNIT_COUNT, 1.0, random_state=0).fit(X_train, y_train)
        return roc_auc_score(y_test, classifier.decision_function(X_test))

    return fit_and_score


def prepare_hpelm_elm(data_directory: Path) -> Workload:
    from hpelm import ELM

    X_train, y_train, X_test, y_test = make_synthetic_arrays()

    def fit_and_score() -> float:
        rng = np.random.default_rng(0)
        input_weights = rng.normal(0, SYNTHETIC_FEATURE_COUNT**-0.5, (SYNTHETIC_FEATURE_COUNT, ELM_HIDDEN_UNIT_COUNT))
        biases = rng.normal(size=ELM_HIDDEN_UNIT_COUNT)
        elm = ELM(SYNTHETIC_FEATURE_COUNT, 1, norm=1.0, precision="single")
        elm.add_neurons(ELM_HIDDEN_UNIT_COUNT, "sigm", input_weights, biases)
        elm.train(X_train, 2.0 * y_train[:, None] - 1)
        return roc_auc_score(y_test, elm.predict(X_test)[:, 0])

    return fit_and_score


def prepare_siplab_ridge(data_directory: Path) -> Workload:
    from siplab.classifiers.ridge import fit_ridge

    X_train, y_train, X_test, y_test = load_hidden_activations(data_directory)

    def fit_and_score() -> float:
        ridge = fit_ridge(X_train.copy(), y_train, RIDGE_ALPHAS, X_train)
        return roc_auc_score(y_test, X_test @ ridge.coef)

    return fit_and_score


def prepare_sklearn_ridge(data_directory: Path) -> Workload:
    from sklearn.linear_model import RidgeCV

    X_train, y_train, X_test, y_test = load_hidden_activations(data_directory)

    def fit_and_score() -> float:
        ridge = RidgeCV(RIDGE_ALPHAS, gcv_mode="svd").fit(X_train, y_train)
        return roc_auc_score(y_test, ridge.predict(X_test))

    return fit_and_score


def prepare_forest(forest: Any, data_directory: Path) -> Workload:
    """Return the workload of `forest` on the first `FOREST_FEATURE_COUNT` dimensions of the yeast embeddings."""
    arrays = np.load(data_directory / "yeast.npz")
    X = scale(arrays["embeddings"][:, :FOREST_FEATURE_COUNT]).astype(np.float32)
    y = arrays["labels"]
    is_test = arrays["folds"] == 0

    def fit_and_score() -> float:
        forest.fit(X[~is_test], y[~is_test])
        return roc_auc_score(y[is_test], forest.predict_proba(X[is_test])[:, 1])

    return fit_and_score


def prepare_siplab_forest(data_directory: Path) -> Workload:
    from siplab.classifiers import RotationForestClassifier

    forest = RotationForestClassifier(FOREST_TREE_COUNT, n_subsets=5, keep=1.0, random_state=0)
    return prepare_forest(forest, data_directory)


def prepare_aeon_forest(data_directory: Path) -> Workload:
    from aeon.classification.sklearn import RotationForestClassifier

    forest = RotationForestClassifier(FOREST_TREE_COUNT, 20, 20, remove_proportion=0.25, n_jobs=2, random_state=0)
    return prepare_forest(forest, data_directory)


WORKLOAD_FACTORIES = {
    "siplab_elm": prepare_siplab_elm,
    "hpelm_elm": prepare_hpelm_elm,
    "siplab_ridge": prepare_siplab_ridge,
    "sklearn_ridge": prepare_sklearn_ridge,
    "siplab_forest": prepare_siplab_forest,
    "aeon_forest": prepare_aeon_forest,
}


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("workload", choices=WORKLOAD_FACTORIES)
    parser.add_argument("data_directory", type=Path, help="the directory that contains yeast.npz")
    args = parser.parse_args()
    run_workload = WORKLOAD_FACTORIES[args.workload](args.data_directory)
    start_time = time.perf_counter()
    roc_auc = run_workload()
    print(time.perf_counter() - start_time, roc_auc)


if __name__ == "__main__":
    main()
