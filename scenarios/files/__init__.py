"""From a user's files to a valid `Scenario`: schema, validation, SimSo files and plug-ins."""
