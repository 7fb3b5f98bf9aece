"""What a run leaves: its events, tables and totals, and its folder."""
