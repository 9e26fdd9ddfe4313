"""What `make demo` and `make reproduce` run, and the media that they and the page use."""
