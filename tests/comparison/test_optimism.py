from synthetic import make_result

import siplab


def rank_with_copied_value(best_value, **params):
    """Return the ranked names of a search, and of a better run with `params` that uses the search's `best_value`."""
    tuned_result = make_result("a", effect_size=1, search="bayesian", **{"best.classifier.C": best_value})
    fixed_result = make_result("a", effect_size=3, **{"classifier.C": best_value}, **params)
    [comparison] = siplab.compare([tuned_result, fixed_result])
    return [entry.name for entry in comparison.ranked()]


def test_copied_high_precision_value_is_optimistic():
    assert rank_with_copied_value(0.7601814545429074) == ["a + x (tuned)", "a + x (optimistic)"]


def test_matching_low_precision_value_is_not_optimistic():
    assert rank_with_copied_value(1.0) == ["a + x", "a + x (tuned)"]


def test_low_precision_value_from_preset_file_is_optimistic():
    assert rank_with_copied_value(1.0, experiment="file_best") == ["a + x (tuned)", "a + x (optimistic)"]
