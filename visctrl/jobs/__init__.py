"""What every kind of job does around the pipeline."""
