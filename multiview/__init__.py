"""The settings schema and the pipeline from views to edited layers. Knows no file format."""
