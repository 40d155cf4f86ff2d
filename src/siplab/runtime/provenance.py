"""The versions of the code and the libraries that produced a result."""

import hashlib
import platform
import shutil
import subprocess
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from siplab import __version__

_RECORDED_LIBRARIES = (
    "numpy",
    "scipy",
    "scikit-learn",
    "gensim",
    "torch",
    "onnxruntime",
    "biopython",
    "optuna",
    "mlflow",
    "hydra-core",
)
_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_SOURCE_DIGEST_LENGTH = 16


def compute_source_digest() -> str:
    """Return a hash of siplab's Python source files, which identifies the code with or without a git repository."""
    source_hash = hashlib.sha256()
    for source_path in sorted(_PACKAGE_DIRECTORY.rglob("*.py")):
        if "conf" not in source_path.relative_to(_PACKAGE_DIRECTORY).parts:
            source_hash.update(source_path.read_bytes())
    return source_hash.hexdigest()[:_SOURCE_DIGEST_LENGTH]


@cache
def get_library_version(distribution_name: str) -> str:
    """Return the installed version of `distribution_name`, or "not installed" for a missing optional dependency."""
    try:
        return version(distribution_name)
    except PackageNotFoundError:
        return "not installed"


@cache
def get_versions() -> dict[str, str]:
    """Return the versions of siplab, of Python and of the libraries that affect results."""
    versions = {"siplab": __version__, "source": compute_source_digest(), "python": platform.python_version()}
    repository_root = _PACKAGE_DIRECTORY.parents[1]
    if (repository_root / ".git").exists() and shutil.which("git"):
        git_command = ["git", "rev-parse", "HEAD"]
        git_process = subprocess.run(git_command, cwd=_PACKAGE_DIRECTORY, capture_output=True, text=True)
        versions["commit"] = git_process.stdout.strip()
    for library_name in _RECORDED_LIBRARIES:
        versions[library_name] = get_library_version(library_name)
    return versions
