"""What the noisy readings say about each task and node: measured use, not declared use."""
