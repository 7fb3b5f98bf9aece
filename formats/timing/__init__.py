"""Finding and reading the times in a file, and putting its samples at evenly spaced times."""
