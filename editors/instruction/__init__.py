"""Key views by an instruction-editing model, such as FLUX.2 klein."""
