"""What is particular to vehicles: their fittings, and plain paint."""
