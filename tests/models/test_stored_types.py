import inspect

import pytest

from siplab import classifiers, features
from siplab.models.stored_types import STORED_TYPES

NON_STORABLE_CLASS_NAMES = {"Feature", "FittedFeature", "FixedFeature", "ResidueFeature", "ResidueNetwork", "Residues"}
EXPORTED_OBJECTS = [getattr(package, name) for package in (features, classifiers) for name in package.__all__]
STEP_CLASSES = [
    cls for cls in filter(inspect.isclass, EXPORTED_OBJECTS) if cls.__name__ not in NON_STORABLE_CLASS_NAMES
]


@pytest.mark.parametrize("step_class", STEP_CLASSES)
def test_step_declares_version(step_class):
    assert step_class.VERSION >= 1


@pytest.mark.parametrize("step_class", STEP_CLASSES)
def test_step_has_stored_type_name(step_class):
    assert step_class in STORED_TYPES.values()
