import numpy as np

from siplab.features import Fused, ProfileProduct, StackedAutoEncoder


def test_training_reduces_reconstruction_error(small_dataset):
    inputs = Fused({"product": ProfileProduct()}).fit_transform(small_dataset.proteins)

    def compute_reconstruction_error(**params):
        encodings = StackedAutoEncoder([32, 6], **params).fit_transform(small_dataset.proteins)
        design_matrix = np.column_stack([encodings, np.ones(len(encodings))])
        _, squared_residuals, _, _ = np.linalg.lstsq(design_matrix, inputs)
        return squared_residuals.sum()

    trained_error = compute_reconstruction_error(epochs=60, batch_size=16)
    untrained_error = compute_reconstruction_error(epochs=1, learning_rate=0.0)
    assert trained_error < 0.8 * untrained_error
