"""The cluster at a glance: its nodes with their tasks, and its chains."""
