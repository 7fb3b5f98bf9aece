"""Working out whether the names in a file stand for servers or for metrics."""
