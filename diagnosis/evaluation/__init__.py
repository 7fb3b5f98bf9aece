"""Measuring how accurate and how fast a method is, on episodes that it was not trained on."""
