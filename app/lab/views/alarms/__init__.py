"""The views of a run's alarms: the panel that lists them, and the dialog that explains one."""
