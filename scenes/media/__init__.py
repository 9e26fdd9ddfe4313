"""Photos, frame folders and clips: reading them as views, and writing edits back in their own formats."""
