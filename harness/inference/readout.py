"""The exact distribution over what comes next, at places in one text, steered or not."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from typing import Any

import torch
from transformers import DynamicCache

from refute.harness.inference.activations import can_pack, check_fit, to_numpy
from refute.harness.inference.candidates import OptionTree
from refute.harness.models.hooks import hooked, replaced, steering
from refute.harness.models.loading import Model
from refute.harness.models.masks import tree_mask
from refute.harness.support.arrays import Array, Tokens


class _Prefix(DynamicCache):
    """The start of a text's keys and values, which a forward pass reads and cannot extend."""

    def __init__(self, whole: DynamicCache, length: int) -> None:
        super().__init__()
        self._whole, self._length = whole, length

    def update(
        self,
        key_states: torch.Tensor,
        value_states: torch.Tensor,
        layer_idx: int,
        *_: Any,
        **__: Any,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        kept: Any = self._whole.layers[layer_idx]
        return (
            torch.cat([kept.keys[:, :, : self._length], key_states], dim=2),
            torch.cat([kept.values[:, :, : self._length], value_states], dim=2),
        )


class Reader:
    """Runs a text once. Each read-out then costs only its tree, on top of the text's KV cache.

    `states` is [layers, len(states_at), width]. Places are token indices.
    """

    @torch.inference_mode()
    def __init__(
        self, model: Model, ids: Tokens, options: OptionTree, states_at: Sequence[int] = ()
    ) -> None:
        check_fit(model, [ids + max(options.nodes, key=len)])
        self._model, self._options = model, options
        self._ids = torch.tensor([ids], device=model.device)
        self._packs = can_pack(model)
        self._cache = DynamicCache()
        places, states = list(states_at), []

        def keep(_: int, hidden: torch.Tensor) -> None:
            states.append(hidden[0, places].to(model.device))

        cache = {"cache": self._cache} if self._packs else {}
        with hooked(model, range(len(model.blocks) + 1) if places else (), keep):
            model.decoder(input_ids=self._ids, use_cache=self._packs, **cache)
        self.states: Array | None = to_numpy(torch.stack(states)) if places else None

    @torch.inference_mode()
    def probabilities(self, places: Sequence[int]) -> Array:
        """[places, options]. A row sums to the probability that some option comes next."""
        if not self._packs:
            return self._totals(torch.stack([self._step_by_step(place) for place in places]))
        logits = (self._model.module(**self._inputs(part)).logits for part in self._parts(places))
        return self._totals(torch.cat([self._terms(part) for part in logits]))

    @torch.inference_mode()
    def steered(self, places: Sequence[int], vectors: dict[int, Array]) -> dict[int, Array]:
        """For each layer, [vectors, places, options], with one vector added at the place read."""
        model = self._model
        shifts = {layer: torch.tensor(v, device=model.device) for layer, v in vectors.items()}
        terms: dict[int, list[torch.Tensor]] = {layer: [] for layer in shifts}
        for part in self._parts(places) if self._packs else ():
            for layer, found in self._steered_trees(part, shifts):
                terms[layer].append(found)
        for place in () if self._packs else places:
            for layer, own in shifts.items():
                found = torch.stack([self._step_by_step(place, layer, v) for v in own])
                terms[layer].append(found[:, None])
        return {layer: self._totals(torch.cat(parts, dim=1)) for layer, parts in terms.items()}

    def _steered_trees(
        self, places: Sequence[int], shifts: dict[int, torch.Tensor]
    ) -> Iterator[tuple[int, torch.Tensor]]:
        """Blocks up to the steered layer are replayed from one unsteered pass, not run again."""
        model, inputs = self._model, self._inputs(places)
        size = len(self._options.tree)
        roots = torch.arange(len(places), device=model.device) * size
        outputs: list[Any] = []
        with ExitStack() as hooks:
            for block in model.blocks:
                hooks.enter_context(block.register_forward_hook(lambda *a: outputs.append(a[-1])))
            unsteered = self._terms(model.module(**inputs).logits)
        of_root = torch.tensor(self._options.edge_nodes == 0).nonzero()[:, 0]
        for layer, vectors in shifts.items():
            found = unsteered.repeat(len(vectors), 1, 1)
            for terms, vector in zip(found, vectors, strict=True):
                if not vector.any():
                    continue
                with _replayed(model, outputs[:layer]), steering(model, layer, vector, roots):
                    if layer < len(model.blocks):
                        terms[:] = self._terms(model.module(**inputs).logits)
                    else:  # nothing after the last block carries a change to later tokens
                        logits = model.module(**inputs, logits_to_keep=roots).logits[0]
                        first = self._options.edge_tokens[of_root]
                        terms[:, of_root] = logits.float().log_softmax(dim=-1)[:, first]
            yield layer, found

    def _parts(self, places: Sequence[int]) -> list[Sequence[int]]:
        """Trees in one pass attend over each other's masked nodes, so passes are kept short."""
        nodes = 300 if self._model.device.type == "cpu" else 1500
        count = max(1, nodes // len(self._options.tree))
        return [places[start : start + count] for start in range(0, len(places), count)]

    def _inputs(self, places: Sequence[int]) -> dict[str, Any]:
        """One tree for each place. A node sees the text before its place, and its own ancestors."""
        tree, device, length = self._options.tree, self._model.device, max(places)
        starts = torch.tensor(places, device=device)
        ids = torch.tensor(tree.tokens, device=device).repeat(len(places), 1)
        ids[:, 0] = self._ids[0, starts]
        positions = (starts[:, None] + torch.tensor(tree.depths, device=device)).flatten()
        text = torch.arange(length, device=device)
        own = torch.from_numpy(tree.ancestry(len(tree))).to(device)
        sees_text = text < starts.repeat_interleave(len(tree))[:, None]
        visible = torch.cat([sees_text, torch.block_diag(*[own] * len(places))], dim=1)
        keys = torch.cat([text, positions])
        return {
            "input_ids": ids.view(1, -1),
            "position_ids": positions[None],
            "attention_mask": tree_mask(self._model, visible[None], positions[None], keys[None]),
            "cache": _Prefix(self._cache, length),
            "use_cache": False,
        }

    def _step_by_step(
        self, place: int, layer: int | None = None, vector: torch.Tensor | None = None
    ) -> torch.Tensor:
        """For any architecture: walk the tree a token at a time, copying the model's own cache."""
        model, tree = self._model, self._options.tree
        with ExitStack() as steered:
            if layer is not None and vector is not None:
                steered.enter_context(steering(model, layer, vector, torch.tensor([place])))
            output = model.module(input_ids=self._ids[:, : place + 1], use_cache=True)
        logits, caches = [output.logits[0, -1]], {0: output.cache}  # by depth: the walk is sorted
        for token, depth in zip(tree.tokens[1:], tree.depths[1:], strict=True):
            step = torch.tensor([[token]], device=model.device)
            output = model.module(input_ids=step, cache=deepcopy(caches[depth - 1]), use_cache=True)
            logits.append(output.logits[0, -1])
            caches[depth] = output.cache
        return self._terms(torch.stack(logits))[0]

    def _terms(self, logits: torch.Tensor) -> torch.Tensor:
        """[places, terms]: log-probabilities of each edge, of stopping at each node, and a zero."""
        options = self._options
        wanted = torch.from_numpy(options.wanted).to(self._model.device)
        rows = logits.to(self._model.device).view(-1, logits.shape[-1])
        # On a CPU, a few rows of the vocabulary at a time stay in the processor's cache.
        parts = rows.split(8) if rows.is_cpu else [rows]
        logs = torch.cat([part.log_softmax(-1, dtype=torch.float32)[:, wanted] for part in parts])
        logs = logs.view(-1, len(options.tree), len(wanted))
        edges = logs[:, options.edge_nodes, options.wanted.searchsorted(options.edge_tokens)]
        going_on = logs[..., options.wanted.searchsorted(options.going_on)]
        stops = torch.log1p(-going_on.exp().sum(dim=-1).clamp(max=1))
        return torch.cat([edges, stops, torch.zeros_like(stops[:, :1])], dim=1)

    def _totals(self, terms: torch.Tensor) -> Array:
        return to_numpy(terms[..., self._options.terms].sum(dim=-1).exp())


@contextmanager
def _replayed(model: Model, outputs: list[Any]) -> Iterator[None]:
    with ExitStack() as stack:
        for block, output in zip(model.blocks, outputs, strict=False):
            stack.enter_context(replaced(block, lambda *_, output=output, **__: output))
        yield
