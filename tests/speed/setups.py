"""The models, texts and sizes of each benchmark."""

import copy
import functools
from collections.abc import Callable
from dataclasses import dataclass

import torch
import transformers as hf
import yaml

from detectbench.benchmark.runtime import Runtime

import tiny
from helpers import ROOT
from plain import Plain


def _conf(*parts):
    return yaml.safe_load(ROOT.joinpath("conf", *parts).read_bytes())


@dataclass
class Setup:
    rt: Runtime
    names: dict[str, str]  # The runtime's name for the scorer, BART and the writer.
    plain: Callable[[str], Plain]
    texts: list[str]  # To score.
    sources: list[str]  # To paraphrase.
    scored: int
    written: int
    few: int  # How many texts a twin is timed on.
    new_tokens: int
    matrix: int  # The side of the product that measures the machine.

    @property
    def exact(self):
        """Half precision rounds differently in a batch, and one changed token changes the rest."""
        return self.rt.dtype == "float32"

    @property
    def tolerance(self):
        return 2e-3 if self.exact else 0.2

    @property
    def copa_prompts(self):
        node = _conf("attack", "copa.yaml")["copa"]
        return {key: text for key, text in node.items() if key.endswith(("_system", "_prompt"))}

    def describe(self):
        cpu = f"CPU, {torch.backends.cpu.get_cpu_capability()}, {torch.get_num_threads()} threads"
        where = cpu if self.rt.device == "cpu" else torch.cuda.get_device_name()
        return f"{where}; {self.rt.dtype}; torch {torch.__version__}, transformers {hf.__version__}"


def _texts(tokenizer, tokens):
    """Distinct texts of the same number of tokens, give or take 15%."""
    joined = [" ".join((tiny.TEXTS * 2)[i : i + 8]) for i in range(200)]
    spread = [1, 1, 0.85, 1.15, 0.92, 1.08, 0.96, 1.04] * 25
    rows = tokenizer(joined).input_ids
    return [tokenizer.decode(ids[: int(tokens * s)]) for ids, s in zip(rows, spread, strict=True)]


def small():
    rt, preset = Runtime("cpu", "float32"), _conf("models", "small.yaml")
    bart = _conf("detector", "tocsin.yaml")["tocsin"]["model"]
    names = {"scorer": preset["scorer"], "bart": bart, "writer": preset["instruct"]}

    @functools.cache
    def plain(role):
        kind = "AutoModelForSeq2SeqLM" if role == "bart" else "AutoModelForCausalLM"
        return Plain.load(rt.hub.fetch(names[role]), kind)

    tokenizer = rt.tokens(names["scorer"]).hf
    return Setup(
        rt, names, plain, _texts(tokenizer, 220), _texts(tokenizer, 100), 16, 32, 1, 100, 1536
    )


def _random(rt, configs, **sizes):
    tokenizer = tiny.tokenizer(size=8000)

    @functools.cache
    def plain(role):
        kind = hf.AutoModelForSeq2SeqLM if role == "bart" else hf.AutoModelForCausalLM
        configs[role].update({"eos_token_id": tokenizer.eos_token_id, "pad_token_id": 1})
        torch.manual_seed(0)
        with torch.device(rt.device):
            model = kind.from_config(configs[role], dtype=getattr(torch, rt.dtype))
        rt.adopt(role, copy.deepcopy(model), tokenizer)
        return Plain(model.eval().requires_grad_(False), tokenizer)

    texts = _texts(tokenizer, sizes.pop("tokens"))
    return Setup(rt, {role: role for role in configs}, plain, texts, texts, **sizes)


def gpu():
    qwen = hf.Qwen2Config(
        vocab_size=152064, hidden_size=3584, intermediate_size=18944, num_hidden_layers=28,
        num_attention_heads=28, num_key_value_heads=4,
    )  # fmt: skip
    bart = hf.BartConfig(
        d_model=768, encoder_layers=6, decoder_layers=6, encoder_attention_heads=12,
        decoder_attention_heads=12, encoder_ffn_dim=3072, decoder_ffn_dim=3072,
    )  # fmt: skip
    configs = {
        "scorer": hf.GPT2Config(n_embd=1600, n_layer=48, n_head=25),
        "bart": bart,
        "writer": qwen,
    }
    sizes = {"scored": 192, "written": 64, "few": 2, "new_tokens": 200, "matrix": 8192}
    return _random(Runtime("cuda", "bfloat16", cuda_graphs=True), configs, tokens=220, **sizes)


def tiny_cpu():
    shared = {
        "vocab_size": 8000,
        "hidden_size": 32,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    configs = {
        "scorer": hf.GPT2Config(**shared),
        "bart": hf.BartConfig(vocab_size=8000, d_model=32, encoder_layers=1, decoder_layers=1),
        "writer": hf.Qwen2Config(**shared, intermediate_size=64, num_key_value_heads=1),
    }
    sizes = {"scored": 4, "written": 4, "few": 1, "new_tokens": 8, "matrix": 64}
    return _random(Runtime("cpu", "float32"), configs, tokens=90, **sizes)


SETUPS = {"small": small, "gpu": gpu, "tiny": tiny_cpu}
