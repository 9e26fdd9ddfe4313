"""A picture as paint, shading and gloss. An edit changes the paint, and each view lights it afresh."""
