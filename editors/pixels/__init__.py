"""Arithmetic on pictures and masks, for every package."""
