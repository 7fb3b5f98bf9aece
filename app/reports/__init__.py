"""The contents of each command's output folder: `report.html`, tables and figures."""
