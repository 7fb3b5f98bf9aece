"""Methods that read the raw series of a whole system, and rank the targets of a fault."""
