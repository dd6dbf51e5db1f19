"""Each module here that has cases(bench) is one workload."""
