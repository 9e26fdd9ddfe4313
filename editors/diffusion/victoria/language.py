"""Which words of a prompt are the edit, and which words they are tied to (VICTORIA, section 3.2)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache
from typing import Any

from editors.errors import VisCtrlError
from editors.extras import require_extra

MODIFIERS = {"amod", "nmod", "compound", "npadvmod", "advmod", "acomp"}
NOUNS = {"NOUN", "PROPN"}
CONTENT = {*NOUNS, "ADJ", "VERB", "ADV", "NUM"}


@dataclass(frozen=True)
class Word:
    """A word at its place in a prompt, so that a repeated word is two words."""

    text: str
    span: tuple[int, int]


@dataclass(frozen=True)
class Links:
    pairs: tuple[tuple[Word, Word], ...]
    """Modifier and head, for every noun phrase that the edit touches (S)."""
    entities: tuple[Word, ...]
    """Those phrases' nouns (N)."""
    linked: tuple[Word, ...]
    """The edit words and the rest of their phrases (S_W)."""
    unrelated: tuple[Word, ...]
    """All other words (U)."""


@cache
def load_parser(name: str) -> Any:
    require_extra("text")
    import spacy

    try:
        return spacy.load(name, exclude=["ner", "lemmatizer"])
    except OSError:
        raise VisCtrlError(f"spaCy's model '{name}' is not installed. Run: python -m spacy download {name}") from None


def link_words(parser: Any, edit_prompt: str, prompt: str = "", edit_words: Sequence[str] = ()) -> Links:
    words = parser(edit_prompt)
    phrases = noun_phrases(words)
    edited = _edited(parser, words, prompt, edit_words, phrases)
    touched = {noun: modifiers for noun, modifiers in phrases.items() if edited & {noun, *modifiers}}
    linked = edited.union(touched, *touched.values())
    named = [Word(each.text, (each.idx, each.idx + len(each))) for each in words]
    return Links(
        pairs=tuple((named[modifier], named[noun]) for noun, modifiers in touched.items() for modifier in modifiers),
        entities=tuple(named[noun] for noun in touched),
        linked=tuple(named[number] for number in sorted(linked)),
        unrelated=tuple(named[each.i] for each in words if each.i not in linked and not each.is_space),
    )


def noun_phrases(words: Any) -> dict[int, list[int]]:
    """Each noun's modifiers, all by their number in the parsed prompt."""
    phrases = {}
    for word in words:
        if word.pos_ in NOUNS and word.dep_ not in MODIFIERS:
            # In "the car is red", the adjective hangs on the verb.
            said = word.head.children if word.dep_.startswith("nsubj") else ()
            found = [*_modifiers(word), *(each for child in said if child.dep_ == "acomp" for each in _family(child))]
            phrases[word.i] = sorted(each.i for each in found)
    return phrases


def _modifiers(word: Any) -> Iterator[Any]:
    return (each for child in word.children if child.dep_ in MODIFIERS for each in _family(child))


def _family(modifier: Any) -> Iterator[Any]:
    yield modifier
    yield from _modifiers(modifier)
    for child in modifier.children:
        if child.dep_ == "conj":
            yield from _family(child)


def _edited(parser: Any, words: Any, prompt: str, edit_words: Sequence[str], phrases: dict[int, list[int]]) -> set[int]:
    before, after = ([word.lower_ for word in each] for each in (parser.tokenizer(" ".join(prompt.split())), words))
    if not words.text.strip():
        raise VisCtrlError("A text edit needs words. Give --edit-prompt, saying what the result should show.")
    if prompt.lower().split() == words.text.lower().split():
        raise VisCtrlError("--edit-prompt is the same as --prompt, so there is nothing to edit. Change a word in it.")
    changes = [each for each in SequenceMatcher(None, before, after, False).get_opcodes() if each[0] != "equal"]
    # Where words were only dropped, the edit is to the word that followed them.
    new = {min(number, len(after) - 1) for *_, start, end in changes for number in range(start, max(end, start + 1))}
    if edit_words:
        chosen: set[int] = set()
        for wanted in parser.tokenizer(" ".join(edit_words).strip()):
            places = {number for number, word in enumerate(after) if word == wanted.lower_}
            if not places:
                raise VisCtrlError(f"'{wanted}' is not in --edit-prompt. Give --edit-words that are.")
            chosen |= places & new or places
        return chosen
    in_phrases = set(phrases).union(*phrases.values())
    content = {number for number in new if number in in_phrases or words[number].pos_ in CONTENT}
    return (content if before else in_phrases) or {number for number in new if not words[number].is_space}
