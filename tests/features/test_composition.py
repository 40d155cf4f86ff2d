import numpy as np

from siplab.features import Composition


def test_composition_appends_log_length_to_frequencies():
    [row] = Composition().transform(["aaru"])
    np.testing.assert_allclose(row[[0, 1, 4, 20]], [0.5, 0.25, 0.25, np.log(4)])
