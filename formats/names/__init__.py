"""These modules work out whether the names in a file stand for servers or for metrics."""
