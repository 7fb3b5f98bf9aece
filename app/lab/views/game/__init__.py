"""The views of the Game panel: its rules, its questions, the feedback on answers, and the score."""
