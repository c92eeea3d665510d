"""Times Scheduler Admin beside other schedulers. Start with `python -m benchmarks --help`."""
