"""Attribution of an exception to siplab and its numerical libraries, or to user-defined code."""

import sys
from traceback import walk_tb

from siplab.errors import get_exception_chain

_FRAMEWORK_PACKAGES = {"siplab", "sklearn", "numpy", "scipy", "joblib", *sys.stdlib_module_names}


def is_from_user_code(error: BaseException) -> bool:
    """Return whether `error`, or a chained exception, has a traceback frame outside `_FRAMEWORK_PACKAGES`.

    Every frame is checked, not only the innermost, because a bug in an estimator often raises inside NumPy.
    """
    for cause in get_exception_chain(error):
        for frame, _ in walk_tb(cause.__traceback__):
            package = frame.f_globals.get("__name__", "").partition(".")[0]
            if package not in _FRAMEWORK_PACKAGES:
                return True
    return False
