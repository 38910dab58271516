"""Loading a model onto the hardware, in the right precision."""

import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

import torch
import transformers
from safetensors import safe_open
from torch import Tensor, nn

from ...errors import ModelUnavailableError, UserError, first_line
from . import hardware, heap, kernels
from .batching import mask, pad

type Kind = Literal["language", "classifier", "pooled", "encoder", "masked"]
_UNLIMITED = 1 << 20
# Centring and packing each copy the output layer, so one of more bytes than this goes without.
_MOST_CENTRED, _MOST_PACKED = 330e6, 210e6


def _import_without_triton() -> None:
    """transformers' models bring in Triton, which serves only GPUs and slows the exit by seconds.

    It is hidden from them alone, so a plugin can still import it.
    """
    sys.modules["triton"] = None  # type: ignore[assignment]
    try:
        import_module("transformers.modeling_utils")
    finally:
        del sys.modules["triton"]


if "triton" not in sys.modules and not hardware.may_have_gpu():
    _import_without_triton()
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def context_of(config: Any) -> int:
    """The most tokens that a model can read."""
    positions = int(getattr(config, "max_position_embeddings", None) or _UNLIMITED)
    # RoBERTa's positions start after the padding index.
    return positions - int(config.pad_token_id + 1 if "roberta" in config.model_type else 0)


def layers(model: Any) -> nn.ModuleList:
    """A transformer's layers, from the bottom."""
    for module in model.modules():
        if isinstance(module, nn.ModuleList) and len(module) == model.config.num_hidden_layers:
            return module
    raise UserError(
        f"{model.config.model_type} has no stack of separate layers; name another model"
    )


class Loaded:
    """A model that is ready for inference."""

    def __init__(self, model: Any, name: str) -> None:
        self.hf = model.eval().requires_grad_(False)
        self.name = name
        self.graphs = False  # Whether its decode steps may be CUDA graphs.
        self.config = model.config
        embeddings = model.get_input_embeddings().weight
        self.device: torch.device = embeddings.device
        self.dtype: torch.dtype = embeddings.dtype
        self.vocabulary: int = len(embeddings)
        self.context = context_of(self.config)
        # transformers renamed this argument within the versions that we support.
        arguments = inspect.signature(model.forward).parameters
        self.cache_argument = "cache" if "cache" in arguments else "past_key_values"
        self._after_head = _after_head(self.config)
        kernels.fuse(model, model.get_output_embeddings())
        head = model.get_output_embeddings()  # It gets only a tile of rows at a time.
        if head is not None and head.weight.nbytes <= _MOST_PACKED:
            kernels.pack(head, only_half=True)
        self._packed = False

    def ready_to_write(self, graphs: bool) -> None:
        self.graphs = graphs
        if not self._packed:
            with heap.loading():
                kernels.pack(self.hf)
            self._packed = True

    @property
    def seq2seq(self) -> bool:
        return bool(self.config.is_encoder_decoder)

    def inputs(self, rows: Sequence[Sequence[int]]) -> dict[str, Any]:
        """A padded batch and its mask."""
        ids = pad(rows, self.device, getattr(self.config, "pad_token_id", None) or 0)
        return {"input_ids": ids, "attention_mask": mask(rows, self.device).long()}

    def hidden(self, ids: Tensor, cache: Any = None, **inputs: Any) -> Tensor:
        """The last hidden states, without the output layer."""
        if cache is not None:
            inputs[self.cache_argument] = cache
        states: Tensor = self.hf.base_model(ids, use_cache=cache is not None, **inputs)[0]
        return states

    def logits(self, hidden: Tensor) -> Tensor:
        """Float32 logits for some rows, up to a constant per row. They last until the next call."""
        head = self.hf.get_output_embeddings()
        logits = head(hidden, reuse=True) if isinstance(head, kernels.OutputLayer) else head(hidden)
        return self._after_head(logits.float()).to(self.device)

    def raw_logits(self, hidden: Tensor) -> Tensor:
        """The checkpoint's own logits. A repetition penalty depends on their signs."""
        if (mean := getattr(self.hf, "mean_output", None)) is None:
            return self.logits(hidden)
        level = self._after_head(hidden.float().to(mean.device) @ mean[:, None])
        return self.logits(hidden).add_(level.to(self.device))

    @torch.inference_mode()
    def check_head(self) -> None:
        """Refuse a causal model whose own logits are not `logits(hidden(ids))`."""
        ids = torch.arange(1, 4, device=self.device)[None]
        own = self.hf(ids, use_cache=False).logits.float().log_softmax(-1)
        ours = self.logits(self.hidden(ids)).log_softmax(-1)
        tolerance = 1e-3 if self.dtype == torch.float32 else 0.3
        if not torch.allclose(own.to(self.device), ours, atol=tolerance):
            raise ModelUnavailableError(
                f"{self.name} ({self.config.model_type}) changes its logits after the output "
                "layer in a way that detectbench does not know; name another model"
            )


def _after_head(config: Any) -> Callable[[Tensor], Tensor]:
    if cap := getattr(config, "final_logit_softcapping", None):
        return lambda logits: logits.div_(cap).tanh_().mul_(cap)
    scale = (getattr(config, "logit_scale", 1) or 1) / (getattr(config, "logits_scaling", 1) or 1)
    return (lambda logits: logits) if scale == 1 else (lambda logits: logits.mul_(scale))


def _centre(model: Any) -> None:
    """Subtract the mean output vector from a float32 checkpoint's output layer.

    Every probability stays as it was, but GPT-2's logits move from near -100 to near 0. That cuts
    their rounding error in float32 eightfold, so near ties keep their ranks; in bfloat16 they
    would otherwise have steps of 0.5.
    """
    if not getattr(model.config, "final_logit_softcapping", None):
        head = model.get_output_embeddings()
        model.mean_output = head.weight.detach().mean(0)
        head.weight = nn.Parameter(head.weight - model.mean_output, requires_grad=False)


def _class(config: Any, kind: Kind) -> Any:
    if kind == "language":
        seq2seq = config.is_encoder_decoder
        return transformers.AutoModelForSeq2SeqLM if seq2seq else transformers.AutoModelForCausalLM
    return {
        "classifier": transformers.AutoModelForSequenceClassification,
        "pooled": transformers.AutoModel,
        "encoder": transformers.AutoModel,
        "masked": transformers.AutoModelForMaskedLM,
    }[kind]


def _placement(folder: Path, device: str) -> Any:
    """One GPU if the weights leave room to work there, else all of them."""
    if device != "cuda" or torch.cuda.device_count() == 1:
        return device
    size = sum(p.stat().st_size for p in folder.iterdir() if p.suffix in {".safetensors", ".bin"})
    return "cuda" if 2.5 * size < torch.cuda.mem_get_info()[0] else "auto"


@contextmanager
def _unmapped() -> Iterator[None]:
    """A mapped checkpoint stays resident beside the weights that are converted from it.

    transformers itself reads unmapped on Windows, but has no option for it, so this replaces a
    private name of theirs. Were that to go, loading would only take more memory.
    """
    names = vars(import_module("transformers.modeling_utils"))
    theirs = names.get("safe_open")
    names["safe_open"] = lambda file, **options: safe_open(file, **options | {"backend": "pread"})
    try:
        yield
    finally:
        names["safe_open"] = theirs


def load(folder: Path, name: str, kind: Kind, device: str, dtype: str) -> Any:
    """The transformers model in `folder`, on the device. Missing weights are an error."""
    wanted = getattr(torch, dtype)
    try:
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        causal = kind == "language" and not config.is_encoder_decoder
        full = causal and config.dtype in (None, torch.float32)
        with _unmapped():
            model, report = _class(config, kind).from_pretrained(
                folder,
                dtype=torch.float32 if full else wanted,
                device_map=_placement(folder, device),
                trust_remote_code=False,
                use_kernels=False,  # Or transformers would fetch compiled code from the hub.
                output_loading_info=True,
                key_mapping={r"^model\.": ""} if kind == "pooled" else None,
            )
    except (OSError, ValueError) as error:
        raise ModelUnavailableError(
            f"{name} cannot be loaded as a {kind} model ({first_line(error)})"
        ) from error
    # transformers fills missing weights at random, which would give scores that mean nothing.
    unused = ("pooler.", "final_logits_bias") if kind != "classifier" else ()
    if missing := sorted(k for k in report["missing_keys"] if not k.startswith(unused)):
        raise ModelUnavailableError(
            f"{name} is not a trained {kind} model: it has no weights for {missing[0]}"
        )
    if full and wanted != torch.float32:
        _centre(model)  # Before rounding, or GPT-2's scores would move several times as far.
        for parameter in model.parameters():  # Buffers, such as rotary frequencies, stay float32.
            parameter.data = parameter.data.to(wanted)
    elif full and model.get_output_embeddings().weight.nbytes <= _MOST_CENTRED:
        _centre(model)
    if kind == "pooled":
        model.pooled_head = _pooled_head(folder, name).to(model.device)
    return model


def _pooled_head(folder: Path, name: str) -> nn.Linear:
    """The linear layer that a checkpoint such as Desklib's keeps beside its encoder."""
    weights = {}
    for shard in folder.glob("model*.safetensors"):
        with safe_open(shard, "pt") as file:
            for key in {"classifier.weight", "classifier.bias"}.intersection(file.keys()):
                weights[key.removeprefix("classifier.")] = file.get_tensor(key)
    if len(weights) != 2:
        raise ModelUnavailableError(f"{name} has no linear classifier for head=mean_pool")
    head = nn.Linear(weights["weight"].shape[1], weights["weight"].shape[0])
    head.load_state_dict(weights)
    return head


def load_tokenizer(folder: Path, name: str) -> Any:
    try:
        return transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise ModelUnavailableError(
            f"the tokenizer of {name} cannot be loaded ({first_line(error)})"
        ) from error
