"""Faster forms of the models' layers. Tests hold each equal to the layer that it stands in for.

A fused kernel never builds the values in between, so when the tap wants them the plain form runs.
B batch, T tokens, N = B · T, D width, H heads, K = D / H, k experts a token.
"""

import copy

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, scaled_dot_product_attention

from lmcore.models.layers.attention import Attention
from lmcore.models.layers.positions import rotate
from lmcore.models.lstm import LstmLayer
from lmcore.models.moe import Experts
from lmcore.models.recurrent import Memory
from lmcore.models.ssm import SsmLayer
from lmcore.models.tap import Tap

FUSED_FROM = 32  # tokens; below this, setting up the LSTM's kernel costs more than it saves
CHUNK = 32  # tokens that the state-space model reads at once


class FusedAttention(Attention):
    def queries_keys_values(self, x: Tensor, rotation: Tensor | None) -> tuple[Tensor, ...]:
        """The queries and the keys are turned in one operation."""
        qkv = torch.unflatten(self.project(x), -1, (3, self.heads, -1))
        qk, v = qkv.permute(2, 0, 3, 1, 4).contiguous().split_with_sizes([2, 1])
        return *(qk if rotation is None else rotate(qk, rotation)).unbind(), v.squeeze(0)

    def attend(self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor, tap: Tap) -> Tensor:
        if tap.on or (torch.is_grad_enabled() and q.is_cpu):  # where the kernel trains slower
            return super().attend(q, k, v, mask, tap)
        needed = mask if mask.shape[-2] > 1 else None  # a lone new token may look at everything
        return scaled_dot_product_attention(q, k, v, needed, scale=self.scale)


class FusedLstm(LstmLayer):
    def forward(self, x: Tensor, memory: Memory | None, tap: Tap) -> tuple[Tensor, Memory]:
        if tap.on or not (self.training or x.shape[1] >= FUSED_FROM):
            return super().forward(x, memory, tap)
        first = [part[None] for part in memory or [x.new_zeros(len(x), self.width)] * 2]
        one, other = self.gates_from_input, self.gates_from_state
        weights = [one.weight, other.weight, one.bias, other.bias]
        # What `nn.LSTM` calls: with biases, one layer, no dropout, one direction, batch first.
        states, state, cell = torch.lstm(x, first, weights, True, 1, 0, self.training, False, True)
        return states, (state[0], cell[0])


class SortedExperts(Experts):
    def forward(self, x: Tensor, tap: Tap) -> Tensor:
        """Sort the (token, expert) pairs once, in place of a search for each expert."""
        if tap.records("answers") or tap.prefix + "answers" in tap.edits:
            return super().forward(x, tap)
        in_16_bits = torch.is_autocast_enabled("cpu")
        x = x.bfloat16() if in_16_bits else x
        chosen, weights = self.route(x, tap)
        wanted, shares = chosen.flatten(), weights.flatten()  # (N·k,)
        if in_16_bits:
            # A 16-bit kernel is compiled for each new length, so pairs of no weight are added
            # until every queue is a multiple of 64 long.
            extra = torch.repeat_interleave(-wanted.bincount(minlength=len(self.experts)) % 64)
            wanted, shares = torch.cat([wanted, extra]), pad(shares, (0, len(extra)))
        pairs = wanted.argsort(stable=True)
        loads = wanted.bincount(minlength=len(self.experts)).tolist()
        rows = x.flatten(0, -2)  # (N, D)
        tokens = pairs // chosen.shape[-1] % len(rows)
        queues = zip(self.experts, rows.index_select(0, tokens).split(loads), loads, strict=True)
        answers = torch.cat([expert(queue) for expert, queue, load in queues if load])  # (N·k, D)
        weighted = answers * shares.index_select(0, pairs)[:, None].to(answers.dtype)
        mixed = weighted.new_zeros(rows.shape).index_add_(0, tokens, weighted)
        return tap("mixed", mixed.view_as(x), "token", "unit")


class ChunkedSsm(SsmLayer):
    def scan(
        self, x: Tensor, log_keep: Tensor, write: Tensor, read: Tensor, state: Tensor, tap: Tap
    ) -> tuple[Tensor, Tensor]:
        """Unrolled, the recurrence is a masked matrix product, like attention (Dao and Gu 2024).

        So C tokens are read at once, and only the state between chunks is passed along in order.
        """
        if tap.on or x.shape[1] == 1:
            return super().scan(x, log_keep, write, read, state, tap)
        outputs = []
        chunks = (part.split(CHUNK, dim=1) for part in (x, log_keep, write, read))
        for x, log_keep, write, read in zip(*chunks, strict=True):
            x, write, read = x.transpose(1, 2), write[:, None], read[:, None]  # heads second
            faded = log_keep.cumsum(dim=1).mT[..., None]  # (B, H, C, 1), since the chunk began
            survives = (faded - faded.mT).clamp(max=0).exp()  # (B, H, C, C), from column to row
            within = (survives * (read @ write.mT).tril()) @ x
            outputs.append(within + (faded.exp() * read) @ state.mT)
            state = faded[:, :, -1:].exp() * state + x.mT @ (survives[:, :, -1, :, None] * write)
        return torch.cat(outputs, dim=2).transpose(1, 2), state


class IdleDropout(nn.Dropout):
    def __call__(self, x: Tensor) -> Tensor:
        """Calling a module takes as long as a small layer does, even when it changes nothing."""
        return self.forward(x) if self.p and self.training else x


KERNELS: dict[type, type] = {
    Attention: FusedAttention,
    LstmLayer: FusedLstm,
    Experts: SortedExperts,
    SsmLayer: ChunkedSsm,
    nn.Dropout: IdleDropout,
}


def with_kernels[Network: nn.Module](network: Network) -> Network:
    """A twin with the faster layers swapped in. The two share their weights."""
    shared = {id(tensor): tensor for tensor in (*network.parameters(), *network.buffers())}
    twin = copy.deepcopy(network, shared)
    for module in twin.modules():
        module.__class__ = KERNELS.get(type(module), type(module))
        # torch looks a module's parts up slowly, unless they are plain attributes too.
        vars(module).update(module.named_children())
        vars(module).update(module.named_parameters(recurse=False))
    return twin
