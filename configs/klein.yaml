# An instruction-editing model on key views, which are carried to the rest. Wants a GPU of 12 GB or more.
editor: klein
model: black-forest-labs/FLUX.2-klein-4B
