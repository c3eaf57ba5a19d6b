"""Training a skip-gram: draw words together that were seen together, and random ones apart.

word2vec takes one pair at a time, which Python could not do fast enough. Here a chunk of running
text is one small matrix product: each word against the chunk's other words, weighted by how near
they are, and against a few random words that the chunk shares (Ji et al. 2016).

B chunks, C words of a chunk, K random words, D dimensions, V vocabulary.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from lmcore.bundle import Bundle
from lmcore.errors import LmError
from lmcore.models.protocol import Tensors
from lmcore.models.skipgram import SkipGram, gradients
from lmcore.runtime.memory import keep_freed_memory
from lmcore.text.tokenizer import SPECIALS, START, Tokens
from lmcore.training.corpus import Corpus
from lmcore.training.events import Pairing
from lmcore.training.judging import Judged
from lmcore.training.plan import Plan

CHUNK, SHARED = 32, 32  # C and K
FIRST_SQUARES = 30.0  # AdaGrad's sums start here, so that a rare word's first step is not a leap
COMMON = 1e-3  # a word with more than this share of the text is often skipped (equation 5)


class Text:
    """Tokens as the training reads them: known words only, and the commonest thinned."""

    def __init__(self, packed: Tokens, keep: np.ndarray, seed: int) -> None:
        known = packed >= len(SPECIALS)
        self.all_words = packed[known].astype(np.int32)
        self.all_parts = np.cumsum(packed == START, dtype=np.int32)[known]
        self.keep, self.seed, self.thinned_for = keep, seed, -1
        self.length = max(1, int(keep[self.all_words].sum()))  # of a pass

    def chunks(self, count: int, step: int) -> tuple[Tensor, Tensor]:
        """(B, C) words, and which part of the text each is from."""
        number, first = divmod(step * count, max(count, self.length // CHUNK))
        if number != self.thinned_for:  # each pass skips other words, and takes another order
            random, self.thinned_for = np.random.default_rng([self.seed, number]), number
            kept = random.random(len(self.all_words), np.float32) < self.keep[self.all_words]
            kept[:1] = True
            self.words, self.parts = self.all_words[kept], self.all_parts[kept]
            self.starts = random.permutation(self.length // CHUNK + count) * CHUNK
        places = (self.starts[first : first + count, None] + np.arange(CHUNK)) % len(self.words)
        return torch.from_numpy(self.words[places]).long(), torch.from_numpy(self.parts[places])


class SkipGramLearner:
    def __init__(self, plan: Plan, packed: Tokens) -> None:
        keep_freed_memory()
        torch.set_num_threads(plan.threads)
        self.plan, config, random = plan, plan.config, np.random.default_rng(plan.seed)
        counts = np.bincount(packed, minlength=config.vocabulary) * 1.0
        counts[: len(SPECIALS)] = 0
        if np.count_nonzero(counts) < 2:
            raise LmError("a skip-gram needs a text with at least two different words")
        # In a small vocabulary every word is common, and none should be skipped for that.
        common = max(COMMON, 4 / np.count_nonzero(counts)) * counts.sum() / counts.clip(min=1)
        self.keep = (np.sqrt(common) + common).clip(max=1).astype(np.float32)
        self.text = Text(packed, self.keep, plan.seed)
        noise = counts**0.75  # rare words are drawn a little more often than they come
        self.noise = random.choice(len(noise), 2**20, p=noise / noise.sum())
        self.count = max(1, plan.batch // CHUNK)
        self.tokens = round(self.count * CHUNK * len(packed) / self.text.length)  # a step

        size = config.vocabulary, config.dimensions
        self.vectors = torch.from_numpy((random.random(size, np.float32) - 0.5) / size[1])
        self.model = SkipGram(config, self.vectors.numpy())
        self.memory = {
            "contexts": torch.zeros(size),
            "squares": torch.full((2, size[0]), FIRST_SQUARES),
        }
        # word2vec draws each window's width, which weighs a pair by how near its words are.
        apart = (torch.arange(CHUNK)[:, None] - torch.arange(CHUNK)).abs()
        self.nearness = ((config.window + 1 - apart).clamp(min=0) / config.window) * (apart > 0)

    def load(self, weights: Tensors) -> None:
        self.vectors.copy_(torch.from_numpy(weights["vectors"]))

    def pairs(self, text: Text, count: int, step: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """(B, C) words, (B, C + K) others, and how much each pair counts as real and as fake."""
        words, parts = text.chunks(count, step)
        draws = np.random.default_rng([self.plan.seed, step]).integers(2**20, size=(count, SHARED))
        others = torch.cat([words, torch.from_numpy(self.noise[draws])], dim=1)
        real, fake = torch.zeros(2, count, CHUNK, CHUNK + SHARED)
        real[..., :CHUNK] = self.nearness * (parts[:, :, None] == parts[:, None, :])
        fake[..., CHUNK:] = real.sum(dim=2, keepdim=True) * self.plan.config.negatives / SHARED
        return words, others, real, fake

    def step(self, number: int, progress: float) -> float:
        words, others, real, fake = self.pairs(self.text, self.count, number)
        tables = self.vectors, self.memory["contexts"]
        found = [
            torch.embedding(table, rows)
            for table, rows in zip(tables, (words, others), strict=True)
        ]
        changes = gradients(found[0], found[1], real, fake)
        rate = self.plan.learning_rate * (1.01 - progress)
        for table, rows, change, squares in zip(
            tables, (words, others), changes, self.memory["squares"], strict=True
        ):
            # AdaGrad (Duchi et al. 2011), with one sum a word: a common word takes small steps.
            rows, change = rows.flatten(), change.flatten(0, 1)
            squares.index_add_(0, rows, torch.linalg.vector_norm(change, dim=1).square_())
            table.index_add_(0, rows, change.mul_(squares[rows].rsqrt_().mul_(rate)[:, None]))
        return _loss(found[0][:8], found[1][:8], real[:8], fake[:8])

    def judge(self, _made: Bundle, corpus: Corpus) -> Judged:
        if not (corpus.valid >= len(SPECIALS)).any():
            return Judged(None)
        words, others, real, fake = self.pairs(Text(corpus.valid, self.keep, 0), 256, 0)
        return Judged(_loss(self.vectors[words], self.memory["contexts"][others], real, fake))

    def pairing(self, made: Bundle, step: int) -> Pairing:
        """A pair from this step's batch."""
        words, others, real, _fake = (batch[0] for batch in self.pairs(self.text, self.count, step))
        middle = int(real.sum(dim=1).argmax())
        near = real[middle].nonzero().flatten().tolist() or [middle]
        chances = (self.memory["contexts"][others] @ self.vectors[words[middle]]).sigmoid().tolist()
        names = [made.tokenizer.label(token).strip() for token in others.tolist()]
        first, beside = min(near[0], middle), min(near, key=lambda at: abs(at - middle))
        negatives = list(zip(names, chances, strict=True))[CHUNK:][: self.plan.config.negatives]
        window = names[first : max(near[-1], middle) + 1]
        return Pairing(window, middle - first, beside - first, chances[beside], negatives)


def _loss(words: Tensor, others: Tensor, real: Tensor, fake: Tensor) -> float:
    """Nats a pair."""
    scores = words @ others.mT
    total = (real * logsigmoid(scores) + fake * logsigmoid(-scores)).sum()
    return -float(total / (real + fake).sum().clamp(min=1e-9))
