"""The real models that the app offers by name. Any other can be typed."""

from typing import NamedTuple

from lmcore.guests import PREFIX
from lmcore.language import later


class Listed(NamedTuple):
    megabytes: int  # to download
    licence: str
    about: str


CATALOGUE = {
    PREFIX + source: Listed(*facts)
    for source, *facts in [
        ("openai-community/gpt2", 551, "MIT", later("2019, English")),
        ("distilbert/distilgpt2", 356, "Apache-2.0", later("GPT-2, halved")),
        ("HuggingFaceTB/SmolLM2-135M", 272, "Apache-2.0", later("2024, English")),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", 272, "Apache-2.0", later("chats")),
        ("HuggingFaceTB/SmolLM2-360M-Instruct", 727, "Apache-2.0", later("chats better")),
        ("Qwen/Qwen2.5-0.5B-Instruct", 1000, "Apache-2.0", later("chats in Chinese")),
    ]
}


def twin_of(name: str) -> str:
    """The base model that a chat model was tuned from, going by the usual way of naming them."""
    return name.removesuffix("-Instruct") if name.endswith("-Instruct") else ""
