"""Options for numba."""

LEAN = {"error_model": "numpy", "forceinline": True, "_nrt": False}
"""For a helper that allocates nothing. Counting references to its arrays would cost more than its work."""

FAST = {"error_model": "numpy", "fastmath": {"arcp", "reassoc", "contract"}}
"""For arithmetic that may be reordered."""

INLINED = FAST | LEAN
