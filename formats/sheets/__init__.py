"""These modules turn a CSV, Excel, Parquet or JSON lines file into a sheet of typed columns."""
