"""Scripts that measure speed, memory and quality, and print their figures."""
