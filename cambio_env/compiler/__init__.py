"""All that speaks to Numba and LLVM directly, so that the rules and the encoder need not."""
