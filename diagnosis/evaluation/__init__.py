"""How accurate and how quick a method is, on episodes that it has not seen."""
