"""The numbered suites, which fix all that a benchmark depends on, so that papers can compare."""
