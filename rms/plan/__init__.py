"""From an alarm to actions: the managers, their candidates, the load model and Q-RAM."""
