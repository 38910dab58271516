"""How near a CPU's limit the commonest work runs, in each precision that the CPU has.

The models have random weights in the shapes of gpt2, SmolLM2-135M and SmolLM2-1.7B, and are loaded
from disk as any checkpoint is. The limit is the time that their linear layers would take at the
best rate of torch's own matrix product, which is measured between the turns.
"""

import time
from functools import cache, partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import torch
import transformers as hf

from detectbench.benchmark.runtime import Runtime
from detectbench.benchmark.runtime.models import hardware, heap
from detectbench.benchmark.storage.cache import Cache
from detectbench.detectors.binoculars import Binoculars
from detectbench.detectors.fast_detectgpt import FastDetectGPT
from detectbench.detectors.logrank import LogRank

import tiny
from speed import setups
from speed.rows import copa_of, fixed, matmul_rate

ROWS = "scoring", "paraphrase"
_SMOL = {"vocab_size": 49152, "tie_word_embeddings": True, "max_position_embeddings": 8192}
_SMALL = hf.LlamaConfig(
    **_SMOL, hidden_size=576, intermediate_size=1536, num_hidden_layers=30, num_attention_heads=9,
    num_key_value_heads=3,
)  # fmt: skip
_LARGE = hf.LlamaConfig(
    **_SMOL, hidden_size=2048, intermediate_size=8192, num_hidden_layers=24, num_attention_heads=32
)
_CONFIGS = {"gpt2": hf.GPT2Config(), "base": _SMALL, "instruct": _SMALL, "writer": _LARGE}


def _save(folder, tokenizer, name):
    """The model's folder, and the weights that each token is multiplied by."""
    with torch.device("meta"):
        dtype = torch.float32 if name == "gpt2" else torch.bfloat16
        model = hf.AutoModelForCausalLM.from_config(_CONFIGS[name], dtype=dtype)
    model.to_empty(device="cpu").tie_weights()
    noise = (0.02 * torch.randn(1_000_003)).to(dtype)  # Drawing every weight would take longer.
    for weight in model.requires_grad_(False).parameters():
        for part in weight.view(-1).split(len(noise)):
            part.copy_(noise[: len(part)] + (weight.dim() == 1))
    model.save_pretrained(path := str(Path(folder, name)))
    tokenizer.save_pretrained(path)
    return path, sum(
        w.numel() for n, w in model.named_parameters() if w.dim() == 2 and "wpe" not in n
    )


def _seconds(work, texts):
    began = time.perf_counter()
    work(texts)
    return (time.perf_counter() - began) / len(texts)


def _scoring(name, detector, weights, texts, dtype):
    with TemporaryDirectory() as folder:
        rt = Runtime("cpu", dtype, cache=Cache(Path(folder)))
        score, turns = partial(detector.score, rt=rt), []
        for turn in range(6):  # The first loads the models.
            own = texts[14 * turn :][:14]
            limit = 2 * weights * (sum(rt.count_tokens(detector.needs[0].model, own)) / 14 - 1)
            rate = matmul_rate(1536, dtype=getattr(torch, dtype))
            turns.append((seconds := _seconds(score, own), limit / rate / seconds, rate / 1e9))
        seconds, share, rate = map(median, zip(*turns[1:], strict=True))
        print(
            f"| {name} | {dtype} | {seconds:.3f} | {share:.0%} of {rate:,.0f} GFLOP/s |", flush=True
        )
        if dtype == "float32":
            later = Runtime("cpu", dtype, cache=Cache(Path(folder)))
            new = _seconds(partial(LogRank(detector.needs[0].model).score, rt=later), texts[:84])
            assert not later.models.loaded
            print(f"| A new statistic after it | | {new:.5f} | {new / seconds:.2%} of the pass |")


def _paraphrase(model, texts, dtype, first):
    rt, copa = Runtime("cpu", dtype), copa_of(model, fixed(120, 1.0, 20, 0.8, 1.05))
    began = rt.meter.clock()
    rt.generate(model, copa.requests(texts, rt), copa.sampling, steer=copa.steer)
    seconds = (rt.meter.clock() - began) / len(texts)
    ratio = first.setdefault("seconds", seconds) / seconds
    print(f"| CoPA, 1.7B, one try | {dtype} | {seconds:.2f} | {ratio:.2f}× float32 |", flush=True)


def table(wanted):
    print(f"\n{setups.machine('cpu')}\n\n| Work | dtype | s/text | |\n|---|---|--:|---|")
    dtypes = ["float32", *["bfloat16"] * hardware.cpu_has_bfloat16()]
    tokenizer, wanted = tiny.tokenizer(size=8000), wanted or ROWS
    with TemporaryDirectory() as folder:
        saved = cache(partial(_save, folder, tokenizer))
        for dtype in dtypes if "scoring" in wanted else ():
            (gpt2, size), (base, each), (instruct, _) = map(saved, ("gpt2", "base", "instruct"))
            for name, *work in (
                ("Fast-DetectGPT, gpt2", FastDetectGPT(gpt2), size),
                ("Binoculars, SmolLM2-135M", Binoculars(base, instruct), 2 * each),
            ):
                texts = setups.texts_of(tokenizer, 195)
                yield name, heap.tuned()(partial(_scoring, name, *work, texts, dtype))
        first, texts = {}, setups.texts_of(tokenizer, 115)[:16]
        for dtype in dtypes if "paraphrase" in wanted else ():
            yield (
                "CoPA",
                heap.tuned()(partial(_paraphrase, saved("writer")[0], texts, dtype, first)),
            )
