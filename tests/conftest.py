import copy
import sys

import pytest
from hypothesis import HealthCheck, settings

# The same examples on every run, and no clock: the first call of a kernel may compile it.
settings.register_profile(
    "repeatable", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")


def pytest_configure(config):
    # With NUMBA_DISABLE_JIT=1, NumPy warns of each wrap-around. Only the random generator means to have any.
    config.addinivalue_line("filterwarnings", "error:overflow encountered:RuntimeWarning")
    config.addinivalue_line("filterwarnings", "ignore:overflow encountered:RuntimeWarning:cambio_env.engine.chance")


_TRACES = {}


@pytest.fixture(autouse=True)
def trace_each_of_the_trainers_networks_once(monkeypatch):
    """Tracing takes seconds, and many tests train the same network. Each file is still checked against its module."""
    export, network = (sys.modules.get(f"cambio_env.{name}") for name in ("agents.export", "selfplay.network"))
    if export is None or network is None:
        return
    trace = export.Exporter._trace

    def traced_once(exporter):
        module = exporter._live.network.module
        if not isinstance(module, network.Trainable):
            return trace(exporter)
        key = repr(module), exporter._sample[0][0].shape, exporter._sample[0][1].shape
        if key not in _TRACES:
            _TRACES[key] = trace(exporter)
        return copy.deepcopy(_TRACES[key])

    monkeypatch.setattr(export.Exporter, "_trace", traced_once)
