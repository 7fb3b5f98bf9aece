"""The alarms of a run: their list, and one of them in full."""
