"""`run --live`: the cluster in the terminal as it runs, and each incident in plain words."""
