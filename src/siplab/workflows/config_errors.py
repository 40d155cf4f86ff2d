"""Translation of the exceptions of Hydra, OmegaConf and PyYAML into short messages."""

from collections.abc import Iterator
from contextlib import contextmanager

import yaml
from hydra.errors import HydraException
from omegaconf.errors import OmegaConfBaseException

from siplab.errors import InputError, redact_exception

_MAX_DETAIL_LENGTH = 400


@contextmanager
def translate_config_errors(message_prefix: str) -> Iterator[None]:
    """Raise a config library's exception as an `InputError` whose one-line message starts with `message_prefix`."""
    try:
        yield
    except InputError:
        raise
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError, OSError) as error:
        redact_exception(error)
        messages = [_strip_hydra_footer(str(exception)) for exception in (error, error.__cause__) if exception]
        detail = " ".join(" ".join(messages).split())
        raise InputError(f"{message_prefix}: {detail[:_MAX_DETAIL_LENGTH]}") from error


def _strip_hydra_footer(message: str) -> str:
    return message.partition("Config search path")[0].partition("See https")[0]
