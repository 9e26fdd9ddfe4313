"""The networks that find and follow a subject."""
