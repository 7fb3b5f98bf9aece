"""The job loop in `kernel`, its tables, and the nodes and tasks through which Python steers it."""
