"""How the hot loops are compiled."""

from numba import njit

compiled = njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
# Called only from compiled code. A cached caller in another file does not notice an edit to one.
helper = njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)
