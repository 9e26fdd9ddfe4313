"""Views, boxes, and the layers that are laid over them."""
