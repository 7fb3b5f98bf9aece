"""Many runs: episodes, comparisons and sweeps, here or on other machines."""
