"""Video files: exact reading by frame number, and writing with the source's timing, colour and sound."""
