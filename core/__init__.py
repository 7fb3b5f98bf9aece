"""What every part needs: errors, units, schema types, wording and safe writing."""
