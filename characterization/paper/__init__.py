"""Casolari, Colajanni and Tosi's experiments, and their claims put to the test.

The command `qosdx reproduce characterization` runs these on a simulated data centre.
"""
