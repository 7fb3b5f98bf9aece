"""Reading users' tables and traces, and writing files safely."""
