"""Where arithmetic runs: compiled code, vector lanes, threads, processes, a Ray cluster or a GPU."""
