"""Writes each command's output folder: `report.html`, tables as CSV, and figures as SVG and PDF.

A report only reads results. Each command has a module here with a function `write_report`.
"""
