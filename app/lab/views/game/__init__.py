"""The panel of the game: its rules, its questions, the feedback and the score."""
