"""A rerun of the experiments of Beck and Marx Gomez, and a test of each of their claims.

The paper is "Data Mining Based Diagnosis in Resource Management".
"""
