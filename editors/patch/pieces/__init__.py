"""References that are laid on in one piece, where patches would cut them up."""
