"""One run: its layout, its faults, its true labels, and how its parts are connected."""
