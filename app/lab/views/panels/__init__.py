"""The other panels beside the cluster."""
