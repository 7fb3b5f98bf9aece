"""Consecutive windows, and the changes of dynamics between them."""
