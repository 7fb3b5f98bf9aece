"""SimSo's saved XML files, read as scenarios that give SimSo's answers."""
