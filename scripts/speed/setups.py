"""The models, texts and sizes of each benchmark."""

import copy
import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
import transformers as hf
import yaml

from detectbench.benchmark.runtime import Runtime

import tiny
from plain import Plain

CONF = Path(__file__).parents[2] / "conf"
ROWS = (
    "scoring",
    "binoculars",
    "sharing",
    "tocsin",
    "paraphrase",
    "detectgpt",
    "dna_gpt",
    "raidar",
    "grid",
)
_KINDS = {
    "bart": "AutoModelForSeq2SeqLM",
    "filler": "AutoModelForSeq2SeqLM",
    "classifier": "AutoModelForSequenceClassification",
}


def conf(group, name):
    return yaml.safe_load((CONF / group / f"{name}.yaml").read_bytes())


def machine(device):
    cpu = f"CPU, {torch.backends.cpu.get_cpu_capability()}, {torch.get_num_threads()} threads"
    where = cpu if device == "cpu" else torch.cuda.get_device_name()
    return f"{where}; torch {torch.__version__}, transformers {hf.__version__}"


@dataclass
class Setup:
    rt: Runtime
    names: dict[str, str]  # The runtime's name for each role's model.
    plain: Callable[[str], Plain]
    texts: list[str]  # To score.
    sources: list[str]  # To paraphrase.
    scored: int
    written: int
    few: int  # How many texts a twin that generates is timed on.
    new_tokens: int
    matrix: int  # The side of the product that measures the machine.
    trained: bool = False
    rows: tuple[str, ...] = ROWS  # Those that run unless others are named.

    @property
    def exact(self):
        """Half precision rounds differently in a batch, and one changed token changes the rest."""
        return self.rt.dtype == "float32"

    def tolerance(self, role):
        return 2e-3 if self.rt.models.precision(self.names[role]) == "float32" else 0.2

    def describe(self):
        return f"{machine(self.rt.device)}; dtype={self.rt.dtype}"


def texts_of(tokenizer, tokens):
    """Distinct texts of that many tokens, give or take 15%. The first two have the mean."""
    joined = [" ".join((tiny.TEXTS * 2)[7 * i % 200 :][:8]) for i in range(200)]
    spread = [1, 1, *(1 + side * (0.15 - 0.0618 * i % 0.15) for i in range(99) for side in (-1, 1))]
    rows = tokenizer(joined).input_ids
    return [tokenizer.decode(ids[: round(tokens * s)]) for ids, s in zip(rows, spread, strict=True)]


def small(dtype="float32"):
    rt, preset = Runtime("cpu", dtype), conf("models", "small")
    names = {role: preset[role] for role in ("scorer", "classifier")}
    names |= {"writer": preset["instruct"], "filler": preset["mask_filler"]}
    names |= {"observer": preset["base"], "performer": preset["instruct"]}
    names["bart"] = conf("detector", "tocsin")["tocsin"]["model"]

    @functools.cache
    def plain(role):
        return Plain.load(rt.hub.fetch(names[role]), _KINDS.get(role, "AutoModelForCausalLM"))

    texts = (texts_of(rt.tokens(names["scorer"]).hf, tokens) for tokens in (220, 100))
    rows = tuple(row for row in ROWS if row != "grid")  # process.py times that on real models.
    return Setup(rt, names, plain, *texts, 32, 64, 2, 100, 2048, trained=True, rows=rows)


def _random(rt, configs, **sizes):
    tokenizer = tiny.tokenizer(size=8000)

    @functools.cache
    def plain(role):
        kind = getattr(hf, _KINDS.get(role, "AutoModelForCausalLM"))
        configs[role].update({"eos_token_id": tokenizer.eos_token_id, "pad_token_id": 1})
        torch.manual_seed([*configs].index(role))
        dtype = getattr(torch, rt.models.precision(role, writes=role in ("writer", "filler")))
        with torch.device(rt.device):
            model = kind.from_config(configs[role], dtype=dtype)
        rt.models.adopt(
            role, copy.deepcopy(model), tokenizer, role if role == "classifier" else "language"
        )
        return Plain(model.eval().requires_grad_(False), tokenizer)

    texts = texts_of(tokenizer, sizes.pop("tokens"))
    return Setup(rt, {role: role for role in configs}, plain, texts, texts, **sizes)


def gpu(dtype, **options):
    qwen = hf.Qwen2Config(
        vocab_size=152064, hidden_size=3584, intermediate_size=18944, num_hidden_layers=28,
        num_attention_heads=28, num_key_value_heads=4,
    )  # fmt: skip
    qwen_3b = hf.Qwen2Config(
        vocab_size=151936, hidden_size=2048, intermediate_size=11008, num_hidden_layers=36,
        num_attention_heads=16, num_key_value_heads=2, tie_word_embeddings=True,
    )  # fmt: skip
    bart = hf.BartConfig(
        d_model=768, encoder_layers=6, decoder_layers=6, encoder_attention_heads=12,
        decoder_attention_heads=12, encoder_ffn_dim=3072, decoder_ffn_dim=3072,
    )  # fmt: skip
    t5_large = {"d_model": 1024, "d_ff": 4096, "num_layers": 24, "num_heads": 16}
    configs = {
        "scorer": hf.GPT2Config(n_embd=1600, n_layer=48, n_head=25),
        **dict.fromkeys(("observer", "performer"), qwen_3b),
        "bart": bart,
        "writer": qwen,
        "filler": hf.T5Config(**t5_large, decoder_start_token_id=1),
        "classifier": hf.RobertaConfig(),
    }
    sizes = {"scored": 192, "written": 64, "few": 2, "new_tokens": 200, "matrix": 8192}
    rt = Runtime("cuda", dtype, cuda_graphs=True, half_on_gpu=["writer"])
    return _random(rt, configs, tokens=220, **sizes, **options)


def miniature(device="cpu"):
    shared = {"vocab_size": 8000, "hidden_size": 32}
    shared |= {"num_hidden_layers": 1, "num_attention_heads": 2}
    bart = {"encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 64, "decoder_ffn_dim": 64}
    t5 = {"d_model": 32, "d_ff": 64, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 1}
    configs = {
        "scorer": hf.GPT2Config(**shared),
        "bart": hf.BartConfig(vocab_size=8000, d_model=32, **bart),
        "writer": hf.Qwen2Config(**shared, intermediate_size=64, num_key_value_heads=1),
        "observer": hf.LlamaConfig(**shared, intermediate_size=64),
        "performer": hf.LlamaConfig(**shared, intermediate_size=48),
        "filler": hf.T5Config(vocab_size=8000, **t5),
        "classifier": hf.RobertaConfig(**shared, intermediate_size=64),
    }
    sizes = {"scored": 4, "written": 4, "few": 1, "new_tokens": 25, "matrix": 64}
    return _random(Runtime(device, "float32", cuda_graphs=True), configs, tokens=90, **sizes)
