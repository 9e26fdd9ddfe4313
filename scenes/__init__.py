"""What gets edited: photos, clips, captures and splats."""
