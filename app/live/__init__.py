"""`qosdx run --live`: the cluster in the terminal as it runs, and each alarm in plain words."""
