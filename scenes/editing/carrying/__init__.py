"""How a subject's Gaussians relate its views: what they show of it, and where each point is in the others."""
