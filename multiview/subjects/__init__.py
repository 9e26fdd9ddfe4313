"""Selecting a subject in one view and tracking it through the rest."""
