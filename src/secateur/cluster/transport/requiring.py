"""A check for the optional packages that clusters need."""

import importlib.util

from secateur.common.errors import InputError


def require(extra: str, *packages: str) -> None:
    """Raise `InputError`, naming the extra to install, unless these packages are present."""
    for package in packages:
        if importlib.util.find_spec(package) is None:
            raise InputError(
                f"this cluster needs the package {package}; install the extra in a copy of the "
                f'source: pip install ".[{extra}]"'
            )
