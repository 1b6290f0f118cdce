import pytest
from hypothesis import HealthCheck, settings

# The same examples on every run, and no clock: the first call of a kernel may compile it.
settings.register_profile(
    "repeatable", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pytest_configure(config):
    # With NUMBA_DISABLE_JIT=1, NumPy warns of each wrap-around. Only the random generator means to have any.
    config.addinivalue_line("filterwarnings", "error:overflow encountered:RuntimeWarning")
    config.addinivalue_line("filterwarnings", "ignore:overflow encountered:RuntimeWarning:cambio_env.engine.chance")


def pytest_itemcollected(item):
    if item.path.parent.name == "browser":
        item.add_marker("slow")
