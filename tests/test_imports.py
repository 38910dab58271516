"""A new process imports only what a CPU needs of transformers, and loses nothing by it."""

import json
import subprocess
import sys

import pytest
import torch
import transformers as hf
from test_checkpoints import FAMILIES, TEXT

from detectbench.benchmark.runtime.models import hardware

from tiny import TEXTS

PROGRAM = """
import gc, json, sys
from detectbench import Request, Runtime, Sampling
from detectbench.benchmark.runtime import Training

paths, text, rt = json.loads(sys.argv[1]), sys.argv[2], Runtime("cpu", "float32")
found = {m: rt.token_stats(paths[m], [text])[0].logprob.tolist() for m in ("gpt2", "base")}
rt.classify(paths["roberta"], [text])
rt.generate(paths["qwen"], [Request(text)], Sampling(2))
heavy = "torch._dynamo torch.distributed.tensor scipy.optimize accelerate triton".split()
imported = [name for name in heavy if name in sys.modules]
assert gc.isenabled()
assert (sys.get_lazy_imports(), sys.get_lazy_imports_filter()) == ("normal", None)

# Each of these needs something that was left out.
for name in "qwen3_moe", "gemma3_text":
    found[name] = rt.token_stats(paths[name], [text])[0].logprob.tolist()
rt.fine_tune(paths["roberta"], [text, text[9:]], [0, 1], Training(1, 1e-3, 2, 8, None))
import torch, transformers
own = transformers.AutoModelForCausalLM.from_pretrained(paths["base"], device_map="cpu")
ids = torch.tensor([[5, 6]])
assert torch.allclose(torch.compile(own, backend="eager")(ids).logits, own(ids).logits)
print(json.dumps([imported, found]))
"""


@pytest.mark.skipif(hardware.may_have_gpu(), reason="with a GPU, nothing is left out")
def test_a_light_import_gives_the_same_results(rt, paths, twin, folder):
    paths = dict(paths)
    for kind in "qwen3_moe", "gemma3_text":
        torch.manual_seed(0)
        config = hf.AutoConfig.for_model(kind, **TEXT | FAMILIES[kind][0])
        for part in hf.AutoModelForCausalLM.from_config(config), twin("gpt2").tokenizer:
            part.save_pretrained(paths.setdefault(kind, str(folder / kind)))
    command = [sys.executable, "-c", PROGRAM, json.dumps(paths), text := TEXTS[0][:80]]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr
    imported, found = json.loads(done.stdout)
    assert imported == []
    for name, values in found.items():
        expected = rt.token_stats(paths[name], [text])[0].logprob.tolist()
        assert values == pytest.approx(expected, abs=1e-4)
