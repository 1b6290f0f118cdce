import pytest

pytest.importorskip("fastapi", reason="the browser table needs cambio-env[web]")
