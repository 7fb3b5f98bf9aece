"""Whether periodic tasks meet their deadlines, without simulating."""
