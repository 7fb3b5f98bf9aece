"""Be the manager: a round, its questions, and the feedback on the answers."""
