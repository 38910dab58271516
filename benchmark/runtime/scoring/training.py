"""Fine-tunes a transformers checkpoint as a classifier of two classes, and saves it."""

import math
import shutil
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from numpy.random import Generator
from torch import nn
from tqdm.auto import tqdm

from ...errors import ModelUnavailableError, UserError, first_line
from ..models.batching import mask, out_of_memory, pad
from ..models.loading import context_of, layers, read_config, refusing
from ..models.pool import ModelPool
from ..models.tokens import Tokens
from ..requests import Training


def _load(pool: ModelPool, name: str, training: Training) -> Any:
    """A checkpoint without a head of two classes gets a new one. Its encoder must be whole."""
    with refusing(f"{name} cannot be fine-tuned"):
        if getattr(read_config(folder := pool.hub.fetch(name), name), "quantization_config", None):
            raise ModelUnavailableError(f"{name} is quantised, so it cannot be fine-tuned")
        model, report = transformers.AutoModelForSequenceClassification.from_pretrained(
            folder,
            id2label=dict(enumerate(training.names)),
            label2id={label: i for i, label in enumerate(training.names)},
            ignore_mismatched_sizes=True,
            dtype=torch.float32,
            trust_remote_code=False,
            weights_only=True,
            use_kernels=False,
            output_loading_info=True,
        )
    encoder = (key for key in report["missing_keys"] if key.startswith(model.base_model_prefix))
    if missing := sorted(key for key in encoder if "pooler." not in key):
        raise ModelUnavailableError(f"{name} has no weights for {missing[0]}")
    if model.config.pad_token_id is None:
        raise ModelUnavailableError(f"{name} has no padding token; name an encoder")
    return model.to(pool.device)


def _freeze(model: Any, top_layers: int | None) -> None:
    """Leave only the head and the top layers to be trained. Frozen layers have no dropout."""
    model.train()
    if top_layers is None:
        return
    top = list(layers(model))[::-1][:top_layers]
    model.base_model.requires_grad_(False).eval()
    for part in [*top, getattr(model.base_model, "pooler", None)]:
        if part is not None:
            part.requires_grad_(True).train()


def _train(
    model: Any,
    tokens: Tokens,
    texts: Sequence[str],
    labels: Sequence[int],
    how: Training,
    rng: Generator,
) -> None:
    device = model.device
    room = min(how.tokens, context_of(model.config)) - len(tokens.head) - len(tokens.tail)
    bodies, targets = tokens.plain(texts), torch.tensor(labels, device=device)
    weights = len(labels) / (2 * targets.bincount(minlength=2))  # Each class counts for half.
    batches = math.ceil(len(texts) / how.batch)
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(trained, how.learning_rate)
    steps = how.epochs * batches
    schedule = transformers.get_linear_schedule_with_warmup(optimiser, steps // 10, steps)

    def crop(ids: list[int]) -> list[int]:
        start = rng.integers(max(len(ids) - room, 0) + 1)
        return tokens.head + ids[start : start + room] + tokens.tail

    order = (
        batch.tolist()
        for _ in range(how.epochs)
        for batch in np.array_split(rng.permutation(len(texts)), batches)
    )
    for batch in tqdm(order, "fine-tuning", steps, disable=None):
        rows, wanted = [crop(bodies[i]) for i in batch], targets[batch]
        logits = model(pad(rows, device, model.config.pad_token_id), mask(rows, device).long())[0]
        loss = nn.functional.cross_entropy(logits, wanted, reduction="none") * weights[wanted]
        loss.mean().backward()
        nn.utils.clip_grad_norm_(trained, 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()


def fine_tune(
    pool: ModelPool,
    name: str,
    texts: Sequence[str],
    labels: Sequence[int],
    how: Training,
    seed: int,
    rng: Generator,
    out: Path,
) -> None:
    """`out` appears whole or not at all. If another process was quicker, its model stays."""
    temporary = out.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with torch.random.fork_rng([] if pool.device == "cpu" else [torch.device(pool.device)]):
            torch.manual_seed(seed)
            _freeze(model := _load(pool, name, how), how.top_layers)
            _train(model, pool.tokens(name), texts, labels, how, rng)
    except (RuntimeError, MemoryError) as error:
        if not out_of_memory(error):
            raise
        raise UserError(
            "out of memory in fine-tuning; lower batch, tokens or top_layers"
        ) from error
    try:
        model.save_pretrained(temporary)
        pool.tokens(name).hf.save_pretrained(temporary)
        temporary.rename(out)
    except Exception as error:  # safetensors has an error type of its own.
        if not out.is_dir():
            raise UserError(f"cannot save the model in {out} ({first_line(error)})") from error
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
