"""What the user gave and marked, and the settings that this amounts to."""
