"""What only a GPU can show. `bench.py gpu` and tests/test_devices.py both run `CHECKS`."""

import copy
import gc
import logging
from contextlib import contextmanager
from functools import partial
from unittest import TestCase, mock

import torch
import transformers as hf

from detectbench.benchmark.runtime import Request, Runtime, Sampling

from plain import Plain
from speed.parity import gap
from tiny import TEXTS, VOCABULARY


def _requests(count):
    return [
        Request(TEXTS[i][: 9 + i % 8 * 9], max_new_tokens=20 + i % 8 * 20) for i in range(count)
    ]


def graphs_give_the_same_tokens(paths, model, rows):
    """Rows come and go, and their number falls, so several graphs are replayed in turn."""
    requests, replay = _requests(rows + 8), torch.cuda.CUDAGraph.replay
    expected = Runtime("cpu", "float32").generate(paths[model], requests, Sampling(160))
    for graphs in False, True:
        rt = Runtime("cuda", "float32", batch_rows=rows, cuda_graphs=graphs)
        with mock.patch.object(torch.cuda.CUDAGraph, "replay", autospec=True) as spy:
            spy.side_effect = replay
            found = rt.generate(paths[model], requests, Sampling(160))
        assert spy.called == graphs, f"{spy.call_count} replays with cuda_graphs={graphs}"
        assert found == expected, f"other tokens with cuda_graphs={graphs}"


def _wide(paths, dtype="float32", **options):
    """A runtime whose model has heads of a real size, and batches that need some memory."""
    config = hf.LlamaConfig(
        vocab_size=VOCABULARY, hidden_size=512, intermediate_size=2048, num_hidden_layers=8,
        num_attention_heads=4, num_key_value_heads=2,
    )  # fmt: skip
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = hf.AutoModelForCausalLM.from_config(config, dtype=getattr(torch, dtype))
    tokenizer = hf.AutoTokenizer.from_pretrained(paths["base"])
    rt = Runtime("cuda", dtype, **options)
    rt.models.adopt("wide", copy.deepcopy(model), tokenizer)
    return rt, Plain(model.float().eval().requires_grad_(False), tokenizer)


def half_precision_writes_the_likeliest_tokens(paths, graphs):
    """Rounding changes tokens, so float32 judges each greedy choice given those before it."""
    (rt, lm), requests = _wide(paths, "bfloat16", cuda_graphs=graphs), _requests(40)
    replies, losses = rt.generate("wide", requests, Sampling(160, temperature=0)), []
    for request, reply in zip(requests, replies, strict=True):
        prompt = lm.tokenizer(request.prompt).input_ids
        ids = torch.tensor([[*prompt, *reply.tokens]], device="cuda")
        logits = lm.model(ids).logits[0, len(prompt) - 1 : -1]
        losses.append(logits.amax(1) - logits.gather(1, ids[0, len(prompt) :, None])[:, 0])
    # A token at random would lose 1.5 nats.
    assert (worst := torch.cat(losses).max().item()) < 0.15, f"a token loses {worst:.2f} nats"


@contextmanager
def _running_out(megabytes):
    """torch may take that much more of the GPU's memory, and the work inside must want more."""
    gc.collect()
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + (megabytes << 20)
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        with TestCase().assertLogs("detectbench", logging.WARNING) as logs:
            yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert "out of memory" in logs.output[0], logs.output


def scoring_goes_on_when_memory_is_full(paths):
    rt, _ = _wide(paths)

    def scores():
        rt.begin_chunk()
        return [s.logprob for s in rt.token_stats("wide", TEXTS)]

    expected = scores()
    with _running_out(100):
        assert (error := gap(scores(), expected)) < 1e-4, f"an error of {error:.0e}"


def generation_goes_on_when_memory_is_full(paths, graphs, megabytes):
    (rt, _), requests = _wide(paths, cuda_graphs=graphs), [Request(t[:20]) for t in TEXTS]
    expected = rt.generate("wide", requests, sampling := Sampling(60))
    with _running_out(megabytes):
        found = rt.generate("wide", requests, sampling)
    differ = sum(a != b for a, b in zip(found, expected, strict=True))
    assert differ <= 0.03 * len(TEXTS), f"{differ} replies differ"  # Rounding can tip a tie.


def _case(check, **options):
    words = [check.__name__.replace("_", " "), *(f"{k}={v}" for k, v in options.items())]
    return ", ".join(words), partial(check, **options)


CHECKS = dict(
    [
        *(_case(graphs_give_the_same_tokens, model=m, rows=3) for m in ("gpt2", "base", "qwen")),
        _case(graphs_give_the_same_tokens, model="qwen", rows=70),
        *(_case(half_precision_writes_the_likeliest_tokens, graphs=g) for g in (False, True)),
        _case(scoring_goes_on_when_memory_is_full),
        *(
            _case(generation_goes_on_when_memory_is_full, graphs=g, megabytes=size)
            for g in (False, True)
            for size in (150, 300)
        ),
    ]
)
