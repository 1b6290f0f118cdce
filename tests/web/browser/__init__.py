"""The page in headless Chromium. Its clock is stopped, and moves only when a test moves it."""

import pytest

pytest.importorskip("playwright", reason="browser tests need cambio-env[dev]")
