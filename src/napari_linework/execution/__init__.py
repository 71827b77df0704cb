"""How the work is run: compiled, in vector lanes, on threads and on dask."""
