"""How the hot loops are compiled."""

from typing import Any

from numba import njit

# Wrappers that nothing calls take time to compile. numba's type stubs lack these options.
_SHARED: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_INNER: dict[str, Any] = {"no_cpython_wrapper": True, "forceinline": True}

compiled = njit(cache=True, nogil=True, **_SHARED)
# Called only from compiled code. A cached caller in another file does not notice an edit to one.
helper = njit(**_SHARED, **_INNER)
