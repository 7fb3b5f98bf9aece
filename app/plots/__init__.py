"""Figures. Each function takes tables or results and returns a matplotlib `Figure`."""
