"""Finding a subject in one view and following it through the rest."""
