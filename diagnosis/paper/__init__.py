"""Beck and Marx Gomez's experiments, and their claims put to the test."""
