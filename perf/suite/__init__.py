"""The runner: what a workload is, and how it is run and reported."""
