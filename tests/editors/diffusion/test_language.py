import sys

import pytest

from editors.base import Look
from editors.diffusion.figures import positions_of
from editors.diffusion.victoria import VictoriaEditor
from editors.diffusion.victoria.language import link_words, load_parser
from editors.errors import VisCtrlError
from editors.settings import VictoriaSettings


def links(*arguments, **named):
    return link_words(load_parser(VictoriaSettings().parser), *arguments, **named)


def texts(words):
    return " ".join(word.text for word in words)


@pytest.mark.parametrize(
    ("prompt", "pairs"),
    [
        ("a pink glossy apple and a spotted jug", ["pink apple", "glossy apple", "spotted jug"]),
        ("a photo of a colorful ruffed grouse", ["colorful grouse", "ruffed grouse"]),
        ("a teal striped cat on a yellow blanket", ["teal cat", "striped cat", "yellow blanket"]),
        ("a checkered candle and a purple strawberry", ["checkered candle", "purple strawberry"]),
        ("the car is red and shiny", ["red car", "shiny car"]),
        ("a red and white bus", ["red bus", "white bus"]),
        ("a very dark sports car", ["very car", "dark car", "sports car"]),
    ],
)
def test_modifiers_are_paired_with_their_nouns(prompt, pairs):
    assert [texts(pair) for pair in links(prompt).pairs] == pairs


def test_an_edit_word_brings_its_phrase_and_no_more():
    found = links("a photo of a colorful ruffed grouse", edit_words=["Colorful"])
    assert texts(found.linked) == "colorful ruffed grouse"
    assert texts(found.entities) == "grouse"
    assert texts(found.unrelated) == "a photo of a"


@pytest.mark.parametrize(
    ("prompt", "edit_prompt", "linked"),
    [
        ("a green apple and a spotted jug", "a pink apple and a spotted jug", "pink apple"),
        ("a red apple and a spotted jug", "a red apple and a jug", "jug"),
        ("a dog on the grass", "a cat on the grass", "cat"),
        ("", "a dog wearing a blue hat", "dog blue hat"),
    ],
)
def test_edit_words_default_to_what_changed(prompt, edit_prompt, linked):
    assert texts(links(edit_prompt, prompt).linked) == linked


@pytest.mark.parametrize("edit_words", [(), ("red",)])
def test_a_repeated_word_is_told_by_its_place(backbone, edit_words):
    prompt = "a red circle and a red square"
    ((modifier, noun),) = links(prompt, "a red circle and a blue square", edit_words).pairs
    assert [positions_of(word.span, backbone.pieces(prompt)) for word in (modifier, noun)] == [(6,), (7,)]


def test_a_word_of_several_pieces_gets_them_all(backbone):
    assert positions_of((2, 6), backbone.pieces("a pink circle")) == (2, 3, 4, 5)


@pytest.mark.parametrize(
    ("look", "message"),
    [
        (Look(prompt="A red  circle ", edit_prompt="a red circle"), "same as --prompt"),
        (Look(edit_prompt="a red circle and " * 4), "16 word pieces long, and the text encoder takes 14"),
        (Look(edit_prompt="a red circle", edit_words=("blue",)), "'blue' is not in --edit-prompt"),
        (Look(edit_prompt=" "), "needs words"),
    ],
)
def test_prompts_that_cannot_work_are_refused(backbone, look, message):
    with pytest.raises(VisCtrlError, match=message):
        VictoriaEditor(backbone, look, VictoriaSettings())


def test_what_is_missing_is_named_with_its_command(monkeypatch):
    with pytest.raises(VisCtrlError, match="python -m spacy download absent"):
        load_parser("absent")
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(VisCtrlError, match=r"pip install .*\[text\]"):
        load_parser("absent")
