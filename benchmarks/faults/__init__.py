"""Two servers, many clients and `kill -9`, then a check of what happened: `python -m benchmarks.faults`."""
