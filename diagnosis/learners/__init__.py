"""The classifiers that diagnose snapshots, one in each file, and the parts that they share."""
