"""What the model is told."""

from editors.base import Look


def instruction(look: Look, references: int, is_begun: bool) -> str:
    """For the picture to edit, followed by this many references. `is_begun` says that part of it is already done."""
    shown = " and ".join(f"image {number}" for number in range(2, 2 + references))
    subject = "the background" if look.is_inverted else _named("the main subject", look.prompt)
    if look.edit_prompt:
        roles = f"Edit image 1, and take the look from {shown}. " if references else ""
        task = f"{roles}{look.edit_prompt.strip().rstrip('.')}."
    else:
        donor = _named("what is shown", look.reference_prompt if look.reference_prompt != look.prompt else "")
        task = (
            f"In image 1, give {subject} the colours, pattern and material of {donor} in {shown}. "
            "Keep its own shape, pose and details."
        )
    going_on = " Part of this edit is already done in image 1: keep that part, and finish the rest to match it."
    rest = "the main subject" if look.is_inverted else "the background"
    return f"{task}{going_on * is_begun} Keep the framing, the lighting and {rest} exactly as they are."


def _named(thing: str, words: str) -> str:
    return f"{thing} ({words})" if words else thing
