"""General helpers that know nothing of UNO: errors, input checks, files, threads and Numba."""
