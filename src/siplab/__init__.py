"""Predict self-interacting proteins from sequence, and compare prediction methods.

Each public name is imported lazily, on first access.

See Also
--------
siplab.features : Transformers that encode proteins as feature vectors.
siplab.classifiers : Classifiers with the scikit-learn estimator interface.

Examples
--------
>>> import siplab
>>> predictions = siplab.predict("proteins.fasta")  # doctest: +SKIP
"""

import os

import lazy_loader

from siplab.runtime.telemetry import disable_telemetry

__version__ = "0.1.0"

disable_telemetry()

# NumPy and SciPy each bundle OpenBLAS, and the idle threads of each copy busy-wait on the cores that the other needs.
# A logistic regression alternates between the two, and is ten times slower without this timeout. OpenBLAS reads the
# variable when it is loaded, so it must be set before NumPy or SciPy is imported.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
