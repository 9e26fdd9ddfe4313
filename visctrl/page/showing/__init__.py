"""Pictures and words, as the page shows them."""
