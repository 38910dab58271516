"""The peak memory of a scoring run, beside its models' weights.

python scripts/speed/memory.py [CASE ...]
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "tests"))

# The words of a text, the number of texts, and the overrides. WIDE is Qwen2.5-0.5B's shape, with
# 151,936 tokens; THIN has that vocabulary and almost no body, so that many texts are quick.
CASES = {
    "gpt2": (200, 32, ["detector=fast_detectgpt"]),
    "tocsin": (200, 4, ["detector=tocsin"]),
    "wide": (200, 8, ["detector=[fast_detectgpt,lastde_pp]", "models.scorer=WIDE"]),
    "long": (1800, 2, ["detector=[fast_detectgpt,lastde_pp]", "models.scorer=WIDE"]),
    "pair": (200, 8, ["detector=binoculars", "models.base=WIDE", "models.instruct=THIN"]),
    "many": (20, 4000, ["detector=fast_detectgpt", "models.scorer=THIN"]),
}


def build():
    import torch
    import transformers as hf

    import tiny

    shapes = {"WIDE": (896, 4864, 24, 14), "THIN": (8, 8, 1, 2)}
    for name, (hidden, inner, layers, heads) in shapes.items():
        config = hf.Qwen2Config(
            vocab_size=151936, hidden_size=hidden, intermediate_size=inner, num_key_value_heads=2,
            num_hidden_layers=layers, num_attention_heads=heads, tie_word_embeddings=True,
        )  # fmt: skip
        hf.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(name)
        tiny.tokenizer(size=8000).save_pretrained(name)
    Path("words.json").write_text(json.dumps(" ".join(tiny.TEXTS).split()))


def parameters(results):
    import detectbench
    from detectbench.benchmark.runtime.models.hub import Hub

    (cell, *_) = detectbench.load(results).cells
    models = cell.summary.detector.models.items()
    return sum(Hub().sizes(m if Path(m).is_dir() else f"{m}@{commit}")[0] for m, commit in models)


def main(*names):
    # A child's peak starts at its parent's, so this process builds no model itself.
    subprocess.run([sys.executable, __file__, "build"], check=True, capture_output=True)
    words = json.loads(Path("words.json").read_text())
    print("| Case | Texts | Words | Weights, GB | Peak above them, GB |\n|---|--:|--:|--:|--:|")
    for name in names or CASES:
        length, count, overrides = CASES[name]
        texts = [" ".join(words[i : i + length]) for i in range(count)]
        Path("data.json").write_text(json.dumps({"original": texts[::2], "sampled": texts[1::2]}))
        command = [sys.executable, "-m", "detectbench", "run", "--data", "data.json", *overrides]
        command += ["attack=none", "device=cpu", f"cache_dir={name}", f"results_dir={name}"]
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0, command
        weights, peak = 4 * parameters(name) / 1e9, usage.ru_maxrss * 1024 / 1e9
        print(f"| {name} | {count} | {length} | {weights:.2f} | {peak - weights:.2f} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:] == ["build"]:
        build()
    else:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            main(*sys.argv[1:])
