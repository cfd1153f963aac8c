"""What the Numba kernels are built from. Importing this package imports Numba."""
