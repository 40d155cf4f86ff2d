from sklearn.utils.estimator_checks import parametrize_with_checks

from siplab.classifiers import (
    DropoutMLPClassifier,
    ELMClassifier,
    KernelRidgeClassifier,
    RotationForestClassifier,
    StackClassifier,
    UnitRangeSVC,
)

WEIGHT_EQUIVALENCE_REASON = "weights are scaled to mean 1, and repeated rows change the batches and the inner folds"


@parametrize_with_checks(
    [
        ELMClassifier(50),
        ELMClassifier(10, alpha=0),
        RotationForestClassifier(3, keep=1.0),
        UnitRangeSVC(),
        KernelRidgeClassifier(),
        KernelRidgeClassifier(n_centres=None),
        DropoutMLPClassifier(16, input_dropout=0.1, epochs=30, learning_rate=0.05, weight_decay=0.1),
        StackClassifier({"kernel_ridge": KernelRidgeClassifier(n_centres=None)}),
    ],
    expected_failed_checks=lambda _: {"check_sample_weight_equivalence_on_dense_data": WEIGHT_EQUIVALENCE_REASON},
)
def test_classifier_passes_sklearn_estimator_check(estimator, check):
    check(estimator)
