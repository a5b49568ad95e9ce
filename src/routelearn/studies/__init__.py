"""Many runs: sweeps, basins and `analyze`."""
