"""Tiny models of the real architectures, built on the spot. Nothing is downloaded."""

import argparse
import io
import json
from pathlib import Path

import torch
import transformers as hf
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

_FILE = Path(__file__).parents[1] / "benchmark" / "data" / "sotu.jsonl"
# Prose of about 55 words each: the default dataset's generated continuations.
TEXTS = [json.loads(line)["continuation"].strip() for line in _FILE.read_bytes().splitlines()]
SENTINELS = [f"<extra_id_{i}>" for i in range(24)]
SPECIAL = ["<s>", "<pad>", "</s>", "<mask>", "<|endoftext|>", "<|turn|>", *SENTINELS]
VOCABULARY = 1200
_CHAT = (
    "{% for m in messages %}<|turn|>{{ m.role }}\n{{ m.content }}<|endoftext|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)


def tokenizer(template="$A", size=VOCABULARY, eos="<|endoftext|>"):
    """Byte-level BPE, trained on `TEXTS`. `template` places the special tokens."""
    core = Tokenizer(models.BPE())
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=size, special_tokens=SPECIAL, initial_alphabet=alphabet, show_progress=False
    )
    core.train_from_iterator(TEXTS, trainer)
    core.post_processor = processors.TemplateProcessing(
        template,
        f"{template} $B:1" + " </s>:1" * ("</s>" in template),
        special_tokens=[("<s>", 0), ("</s>", 2)],
    )
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=core,
        bos_token="<s>",
        eos_token=eos,
        pad_token="<pad>",
        mask_token="<mask>",
        chat_template=_CHAT,
    )


def _filler():
    """A T5 that has learned to answer each sentinel with a word, and to go on to the next."""
    config = hf.T5Config(
        vocab_size=VOCABULARY, d_model=32, d_kv=8, d_ff=64, num_layers=1, num_heads=4,
        dropout_rate=0, pad_token_id=1, eos_token_id=2, decoder_start_token_id=1,
    )  # fmt: skip
    model = hf.T5ForConditionalGeneration(config)
    optimiser = torch.optim.Adam(model.parameters(), 0.02)
    gaps = torch.arange(len(SENTINELS)).expand(4, -1)
    for _ in range(150):
        words = 600 + 4 * gaps + torch.randint(4, gaps.shape)
        labels = torch.stack([SPECIAL.index(SENTINELS[0]) + gaps, words], 2).flatten(1)
        optimiser.zero_grad()
        model(torch.randint(VOCABULARY, (4, 12)), labels=labels).loss.backward()
        optimiser.step()
    return model


def build(folder):
    """Save the models under `folder`, and return their paths by name."""
    plain, wrapped = tokenizer(), tokenizer("<s> $A </s>", eos="</s>")
    # Large weights make the distributions peaked, and dependent on the context, as real ones are.
    causal = {"vocab_size": VOCABULARY, "initializer_range": 0.3, "bos_token_id": 0}
    causal["eos_token_id"] = plain.eos_token_id
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4}
    decoder = {**causal, **sizes, "num_hidden_layers": 2, "max_position_embeddings": 2048}
    encoder = {**sizes, "vocab_size": VOCABULARY, "num_hidden_layers": 1, "pad_token_id": 1}
    encoder |= {"initializer_range": 0.3, "max_position_embeddings": 514}
    gpt2 = {**causal, "n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": 512}
    neo = {**causal, "hidden_size": 32, "num_layers": 2, "num_heads": 4, "window_size": 16}
    bart = hf.BartConfig(
        vocab_size=VOCABULARY, d_model=32, encoder_layers=1, decoder_layers=1, init_std=0.3,
        encoder_attention_heads=4, decoder_attention_heads=4, encoder_ffn_dim=64,
        decoder_ffn_dim=64,
    )  # fmt: skip

    def causal_model(config):
        return lambda: hf.AutoModelForCausalLM.from_config(config)

    llama = causal_model(hf.LlamaConfig(**decoder, num_key_value_heads=2))
    makers = {
        "gpt2": (causal_model(hf.GPT2Config(**gpt2)), plain),
        "base": (llama, plain),
        "instruct": (llama, plain),
        "qwen": (causal_model(hf.Qwen2Config(**decoder, num_key_value_heads=2)), plain),
        "neo": (
            causal_model(hf.GPTNeoConfig(**neo, attention_types=[[["global", "local"], 1]])),
            plain,
        ),
        "falcon": (causal_model(hf.FalconConfig(**decoder)), plain),
        "foreign": (llama, tokenizer(size=900, eos="</s>")),
        "t5": (_filler, tokenizer("$A </s>", eos="</s>")),
        "bart": (lambda: hf.BartForConditionalGeneration(bart), wrapped),
        "roberta": (
            lambda: hf.RobertaForSequenceClassification(hf.RobertaConfig(**encoder)),
            wrapped,
        ),
        "bert": (lambda: hf.BertForMaskedLM(hf.BertConfig(**encoder)), wrapped),
        "deberta": (
            lambda: hf.DebertaV2Model(hf.DebertaV2Config(**encoder, relative_attention=True)),
            wrapped,
        ),
    }
    labels = dict(enumerate(["CONTRADICTION", "entailment", "neutral"]))
    nli = hf.BertConfig(**encoder, id2label=labels)
    makers["nli"] = (lambda: hf.BertForSequenceClassification(nli), wrapped)
    paths = {name: str(Path(folder) / name) for name in makers}
    built = {}
    for seed, (name, (make, tokens)) in enumerate(makers.items()):
        torch.manual_seed(seed)
        model = built[name] = make()
        model.save_pretrained(paths[name])
        tokens.save_pretrained(paths[name])
    # Desklib's checkpoint keeps its encoder under `model.`, beside one linear layer.
    weights = {f"model.{key}": value for key, value in built["deberta"].state_dict().items()}
    weights |= {"classifier.weight": torch.randn(1, 32), "classifier.bias": torch.randn(1)}
    save_file(weights, Path(paths["deberta"]) / "model.safetensors", {"format": "pt"})
    (Path(paths["foreign"]) / "tokenizer.json").write_text(
        (Path(paths["foreign"]) / "tokenizer.json").read_text().replace("<mask>", "<gap>")
    )
    return paths


def psp(folder, **more):
    """P-SP's two files in its authors' layout. It knows a cat and a dog, which are unrelated."""
    import sentencepiece  # The benchmarks use this file on machines that lack it.

    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["cat dog sun"] * 9), model_writer=(pieces := io.BytesIO()),
        model_type="word", vocab_size=6, minloglevel=2,
    )  # fmt: skip
    saved = {
        "state_dict": {"embedding.weight": torch.tensor([[1.0, 0], [0, 1]])},
        "vocab": {"▁dog": 0, "▁cat": 1},
        "args": argparse.Namespace(dim=2),
    }
    folder.mkdir()
    (folder / "paranmt.model").write_bytes(pieces.getvalue())
    torch.save(saved | more, folder / "model.para.lc.100.pt")
    return str(folder)


def overrides(paths, attacks=(), detectors=()):
    """The overrides that run these methods on the tiny models, with little effort."""
    short = {"sampling.max_new_tokens": 12}
    lenient = {"entailment": paths["nli"], "min_entailed": 0, "min_length_ratio": 0, **short}
    own = {
        "roberta": {"model": paths["roberta"]},
        "roberta_large": {"model": paths["roberta"]},
        "radar": {"model": paths["roberta"]},
        "desklib": {"model": paths["deberta"]},
        "classifier": {"model": paths["roberta"], "machine_index": 1},
        "finetuned": {"model": paths["roberta"], "training.learning_rate": 0.003},
        "probe": {"encoder": paths["roberta"], "layer": 1},
        "tocsin": {"model": paths["bart"], "copies": 3, "deleted": 0.05},
        "r_detect": {"model": paths["roberta"], "sentence_tokens": 8, "steps": 2, "batch": 8},
        "detectgpt": {"perturber.count": 4},
        "npr": {"perturber.count": 4},
        "dna_gpt": {"count": 2, "shortest": 2, **short},
        "dna_gpt_white_box": {"count": 2, **short},
        "raidar": {"prompts": "[Polish,Rewrite]", **short},
        "copa": {"max_tries": 2, "sampling.max_new_tokens": 30},
        "surprisal": lenient,
        "best": lenient,
        "back_translation": short,
        "polish": short,
        "temp_paraphraser": {
            "model": paths["instruct"],
            "target": "logrank",
            "candidates": 2,
            **short,
        },
        "raidar_a": {"sampling.max_new_tokens": 30},
        "dipper": {"model": paths["t5"], "tokenizer": paths["t5"], **short},
        "recursive": {"attack": "whitespace"},
        "chain": {"attacks": "[number,homoglyph]"},
        "perplexity_misspelling": {"model": paths["gpt2"]},
        "synonym": {"model": paths["bert"], "embedder": paths["bert"]},
        "raft": short,
        "redteam_substitution": short,
        "redteam_genetic": short,
        "redteam_prompt": {
            "target": "logrank",
            "examples": 2,
            "rounds": 2,
            "candidates": 2,
            **short,
        },
        "adversarial_paraphrase": {"target": "logrank", "sampling.top_k": 4, **short},
    }
    roles = {"scorer": "gpt2", "base": "base", "instruct": "instruct", "mask_filler": "t5"}
    found = [f"models.{role}={paths[name]}" for role, name in roles.items()]
    found += [
        f"models.paraphraser={paths['instruct']}",
        f"models.surrogate={paths['base']}",
        f"quality.similarity.model={paths['bert']}",
        f"quality.language_model={paths['gpt2']}",
        "quality=similarity",  # Random weights entail nothing.
        "dtype=float32",  # On some CPUs, the default would write in bfloat16.
    ]
    for group, names in ("attack", attacks), ("detector", detectors):
        found += [f"{group}=[{','.join(names)}]"] if names else []
        found += [f"{group}.{n}.{k}={v}" for n in names for k, v in own.get(n, {}).items()]
    return found
