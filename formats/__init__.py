"""This package reads users' tables and telemetry files."""
