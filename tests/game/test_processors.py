"""LLVM takes a different path for each width of vector, so the encoder is built for processors other than this one."""

import os
import platform
import subprocess
import sys

import pytest

BUILD = """
import numba
from cambio_env.encoding.observe import observe
from cambio_env.engine.state import STATE

signature = (numba.from_dtype(STATE), numba.int64, numba.float32[::1], numba.int8[::1])
observe.compile(signature)
print(observe.inspect_asm(signature))
"""


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="Numba builds only for the host's family")
@pytest.mark.parametrize(("processor", "widest"), [("x86-64", "%xmm"), ("haswell", "%ymm"), ("znver4", "%zmm")])
def test_the_encoder_builds_for_each_width_of_vector(processor, widest, tmp_path):
    target = {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    built = subprocess.run([sys.executable, "-c", BUILD], env=os.environ | target, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    assert [register for register in ("%xmm", "%ymm", "%zmm") if register in built.stdout][-1] == widest
