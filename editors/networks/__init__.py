"""What every network shares: the hardware, fetching weights, loading, and taking turns."""
