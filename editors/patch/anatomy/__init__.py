"""Parts that patches would spoil, such as eyes, faces and wheels: finding them, and what they get instead."""
