"""The real models that the app offers by name. Any other can be typed."""

from typing import NamedTuple

from lmcore.language import later


class Listed(NamedTuple):
    megabytes: int  # to download
    licence: str
    about: str


APACHE = "Apache-2.0"
VIT = "hf:google/vit-base-patch16-224"
CATALOGUE = {
    "hf:openai-community/gpt2": Listed(551, "MIT", later("2019, English")),
    "hf:distilbert/distilgpt2": Listed(356, APACHE, later("GPT-2, halved")),
    "hf:HuggingFaceTB/SmolLM2-135M": Listed(272, APACHE, later("2024, English")),
    "hf:HuggingFaceTB/SmolLM2-135M-Instruct": Listed(272, APACHE, later("chats")),
    "hf:HuggingFaceTB/SmolLM2-360M-Instruct": Listed(727, APACHE, later("chats better")),
    "hf:Qwen/Qwen2.5-0.5B-Instruct": Listed(1000, APACHE, later("chats in Chinese")),
    "hf:google-bert/bert-base-uncased": Listed(441, APACHE, later("fills gaps")),
    "hf:google-bert/bert-base-chinese": Listed(412, APACHE, later("fills Chinese gaps")),
    "hf:distilbert/distilbert-base-uncased-finetuned-sst-2-english": Listed(
        268, APACHE, later("labels reviews")
    ),
    VIT: Listed(346, APACHE, later("labels pictures")),
}


def twin_of(name: str) -> str:
    """The base model that a chat model was tuned from, going by the usual way of naming them."""
    return name.removesuffix("-Instruct") if name.endswith("-Instruct") else ""
