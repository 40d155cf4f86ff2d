"""The docstrings and type stubs of the public API."""

import inspect
import re
from annotationlib import Format

import pytest
from support import REPOSITORY_ROOT

import siplab
from siplab import classifiers, features, reporting
from siplab.data.gold import build, rules
from siplab.features.descriptors import pssm, sequence
from siplab.features.descriptors.base import find_descriptors
from siplab.models.model import Model


def is_function_or_method(member):
    """Return whether ``member`` is a function or a bound method. ``inspect.isroutine`` also matches descriptors."""
    return inspect.isfunction(member) or inspect.ismethod(member)


def collect_public_objects():
    """Return the exported classes and functions, and the public methods that siplab defines on those classes."""
    exports = [
        getattr(package, name) for package in (siplab, features, classifiers, reporting) for name in package.__all__
    ]
    exports += [build.build, build.known_states, rules.Rules, Model, *find_descriptors(pssm, sequence).values()]
    public_objects = {export.__qualname__: export for export in exports if callable(export)}
    for cls in filter(inspect.isclass, exports):
        for name, member in inspect.getmembers(cls, is_function_or_method):
            method = inspect.unwrap(member)
            is_from_siplab = method.__module__.startswith("siplab.")
            if is_from_siplab and not name.startswith("_") and name != "function":
                public_objects[method.__qualname__] = method
    return public_objects


PUBLIC_OBJECTS = collect_public_objects()
PUBLIC_FUNCTION_NAMES = [name for name, public_object in PUBLIC_OBJECTS.items() if inspect.isroutine(public_object)]


def read_section(public_object, title):
    """Return the section ``title`` of the NumPy-style docstring of ``public_object``, or None if it is missing."""
    pattern = rf"^{title}\n-+\n(.*?)(?=^[\w ]+\n-+\n|\Z)"
    match = re.search(pattern, inspect.getdoc(public_object), re.MULTILINE | re.DOTALL)
    return match[1] if match else None


def get_signature(public_object):
    return inspect.signature(public_object, annotation_format=Format.STRING)


@pytest.mark.parametrize("name", PUBLIC_OBJECTS)
def test_docstring_lists_exactly_the_parameters(name):
    public_object = PUBLIC_OBJECTS[name]
    is_exception = inspect.isclass(public_object) and issubclass(public_object, Exception)
    expected = set() if is_exception else set(get_signature(public_object).parameters) - {"self"}
    entries = re.findall(r"^([*\w, ]*\w)(?: :.*)?$", read_section(public_object, "Parameters") or "", re.MULTILINE)
    documented = {parameter.lstrip("*") for entry in entries if entry[0] != " " for parameter in entry.split(", ")}
    assert documented == expected


@pytest.mark.parametrize("name", PUBLIC_FUNCTION_NAMES)
def test_docstring_describes_the_return_value(name):
    function = PUBLIC_OBJECTS[name]
    returns_none = get_signature(function).return_annotation == "None"
    assert returns_none or read_section(function, "Returns") or read_section(function, "Yields")


@pytest.mark.parametrize("name", siplab.__all__)
def test_type_stub_imports_name_from_defining_module(name):
    stub_source = (REPOSITORY_ROOT / "src" / "siplab" / "__init__.pyi").read_text(encoding="utf-8")
    module_name = getattr(siplab, name).__module__.removeprefix("siplab")
    assert f"from {module_name} import {name} as {name}\n" in stub_source
