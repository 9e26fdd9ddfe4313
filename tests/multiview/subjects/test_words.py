"""The default detector, Grounding DINO: its real classes, tiny, with seeded random weights."""

import pytest
import torch
from PIL import Image
from transformers import (
    BertConfig,
    BertTokenizer,
    GroundingDinoConfig,
    GroundingDinoForObjectDetection,
    GroundingDinoImageProcessor,
    GroundingDinoProcessor,
    SwinConfig,
)

from editors.networks.models import Models
from multiview import models
from multiview.finders.words import find_box
from multiview.running.run import Run
from multiview.settings import Settings
from scenes.media.pictures import MediaFiles
from tests.editors.networks.local_hub import hub  # noqa: F401
from tests.multiview.rendered import render


def grounding_dino():
    # The model finds where a phrase ends by BERT's own numbers for these pieces.
    special = {0: "[PAD]", 100: "[UNK]", 101: "[CLS]", 102: "[SEP]", 103: "[MASK]", 1012: ".", 1029: "?"}
    pieces = special | {1: "the", 2: "red", 3: "car"}
    tokenizer = BertTokenizer(vocab={pieces.get(number, f"[unused{number}]"): number for number in range(1030)})
    config = GroundingDinoConfig(
        backbone_config=SwinConfig(
            embed_dim=8, depths=[1] * 4, num_heads=[1] * 4, window_size=2, out_indices=[2, 3, 4]
        ),
        text_config=BertConfig(vocab_size=1030, hidden_size=16, num_hidden_layers=1, num_attention_heads=2).to_dict(),
        d_model=32,
        num_queries=8,
        encoder_layers=1,
        decoder_layers=2,
        encoder_ffn_dim=32,
        decoder_ffn_dim=32,
    )
    torch.manual_seed(0)
    model = GroundingDinoForObjectDetection(config).eval()
    # At its initial size the scores would all round to 1, and none be the best.
    model.model.decoder.layer_norm.weight.data *= 0.1
    pictures = GroundingDinoImageProcessor(size={"shortest_edge": 96, "longest_edge": 192})
    return model, GroundingDinoProcessor(pictures, tokenizer)


@torch.no_grad()
def test_the_default_detector_is_fetched_gets_the_phrase_and_gives_its_best_box(hub, tmp_path):  # noqa: F811
    model, processor = grounding_dino()
    for part in (model, processor):
        part.save_pretrained(tmp_path / "detector")
    hub.repositories[Settings().tracking.detector] = tmp_path / "detector"
    detector = models.detector(Run(Settings(device="cpu", precision="bfloat16"), MediaFiles(), models=Models()))
    frame = render(1).frames[0]

    output = model(**processor(Image.fromarray(frame), "the red car.", return_tensors="pt"))
    (expected,) = processor.post_process_grounded_object_detection(output, target_sizes=[frame.shape[:2]])
    scores = sorted(expected["scores"].tolist(), reverse=True)
    assert len(scores) > 1 and scores[0] > scores[1]
    assert [each["score"] for each in detector.matches(frame, " The red car. ")] == pytest.approx(scores, abs=1e-5)
    best = expected["boxes"][expected["scores"].argmax()].tolist()
    assert find_box(frame, " The red car. ", detector) == pytest.approx(best, abs=1)
