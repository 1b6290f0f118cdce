"""`cambio compile`."""

from cambio_env.cli.options import progress_bar
from cambio_env.errors import CambioError


def compile_command() -> None:
    """Compile everything now, so that no later process must: for an image, or a cluster's shared cache."""
    import numba

    from cambio_env.cli.warm_up import USES
    from cambio_env.compiler import cache, jit

    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        raise CambioError("NUMBA_DISABLE_JIT is set, so nothing is compiled: unset it")
    if jit.DIFFERENCE:
        raise CambioError(f"compiled code cannot be kept, since Numba {numba.__version__} {jit.DIFFERENCE}")
    with progress_bar("Compiling") as show:
        for done, use in enumerate(USES):
            show(done, len(USES))
            use()
            if cache.failures:
                raise CambioError(cache.failures[0])
    print(f"Everything is compiled for this kind of processor, in {cache.cache_root()}.")
