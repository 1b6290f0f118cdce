"""Arrays that arrive in a pickle."""

import numpy as np


def own_arrays(*holders: object) -> None:
    """Give these objects arrays of their own to write to.

    joblib and Ray hand a worker read-only views of shared memory, and compiled code that wrote to one would crash.
    """
    for fields in (vars(holder) for holder in holders if holder is not None):
        for name, value in fields.items():
            if isinstance(value, np.ndarray):
                fields[name] = np.require(value, requirements=("WRITEABLE", "OWNDATA", "ENSUREARRAY"))
