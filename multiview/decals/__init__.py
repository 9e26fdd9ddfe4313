"""Pictures that stick to a surface: a decal, or the part of a view that the user painted."""
