"""The folders of a benchmark and of a suite, and their tables for a paper."""
