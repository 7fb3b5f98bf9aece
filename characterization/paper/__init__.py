"""Casolari, Colajanni and Tosi's experiments, and their claims put to the test."""
