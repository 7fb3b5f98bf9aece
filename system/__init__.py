"""The terms that the cluster and its manager share, so that neither has to import the other.

Here are what a scenario declares, the readings that monitors send, the actions that a manager can
take, the features from which a cause is diagnosed, and the protocols of a clock and of actuators.
"""
