"""Where the model comes from. Imports nothing heavy, so that a job can be checked quickly."""

from editors.networks.fetching.weights import Layout, Source

INSTRUCTED = Source(
    "instruction-editing model",
    "Give --model the hub id or diffusers folder of one like FLUX.2 klein, or use --preset light, which needs none.",
    Layout.PIPELINE,
)
