"""Loading a model onto the hardware, in the right precision."""

import inspect
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

import torch
from safetensors import safe_open
from torch import Tensor, nn

from ...errors import ModelUnavailableError, UserError, first_line
from . import attention, checkpoint, hardware, heap, kernels, linear
from .batching import mask, out_of_memory, pad
from .imports import transformers, without_compiler

type Kind = Literal["language", "classifier", "pooled", "encoder", "masked"]
_UNLIMITED = 1 << 20
# Centring and packing each copy the output layer, so one of more bytes than this goes without.
_MOST_CENTRED, _MOST_PACKED = 330e6, 210e6
_MOST_MAPPED = 600e6  # Bytes.
# Their positions start after the padding index.
_LIKE_ROBERTA = re.compile("roberta|camembert|mpnet|longformer|data2vec-text|xmod")
# transformers has renamed the first of these, and recurrent models have the others.
_CACHE_ARGUMENTS = "cache", "past_key_values", "cache_params", "state"
_SOFT_CAPS = "final_logit_softcapping", "logits_soft_cap", "output_logit_soft_cap"
_SCALES = re.compile(r"(weight_scale\w*|scale_weight|[._]scales|\.SCB)$")


def context_of(config: Any) -> int:
    """The most tokens that a model can read."""
    config = config.get_text_config()
    relative = getattr(config, "relative_attention", False)
    if relative and not getattr(config, "position_biased_input", True):  # As in DeBERTa-v3.
        return _UNLIMITED
    stated = getattr(config, "max_position_embeddings", None) or getattr(config, "max_seq_len", 0)
    skipped = config.pad_token_id + 1 if _LIKE_ROBERTA.search(config.model_type) else 0
    return int(stated - skipped) if stated and stated > 0 else _UNLIMITED


def layers(model: Any) -> nn.ModuleList:
    """A transformer's layers, from the bottom."""
    count = model.config.get_text_config().num_hidden_layers
    for module in model.get_decoder().modules() if _wraps_text(model) else model.modules():
        if isinstance(module, nn.ModuleList) and len(module) == count:
            return module
    raise UserError(
        f"{model.config.model_type} has no stack of separate layers; name another model"
    )


def _wraps_text(model: Any) -> bool:
    return hasattr(model.config, "text_config")


def _body(model: Any) -> Any:
    """The model without its output layer. Llama 4's `base_model` is the whole of it."""
    if model.base_model is not model or model.get_output_embeddings() is None:
        return model.base_model
    return next((m for m in model.children() if isinstance(m, transformers.PreTrainedModel)), model)


class Loaded:
    """A model that is ready for inference.

    It may be spread over several GPUs, but its methods take and give tensors on `device`.
    """

    def __init__(self, model: Any, name: str) -> None:
        self.hf = model.eval().requires_grad_(False)
        self.body = _body(model)
        self.name = name
        self.graphs = False  # Whether its decode steps may be CUDA graphs.
        self.config = model.config
        embeddings = model.get_input_embeddings().weight
        self.device: torch.device = embeddings.device
        self.dtype: torch.dtype = embeddings.dtype
        self.vocabulary: int = len(embeddings)
        self.parameters: int = model.num_parameters()
        self.context = context_of(self.config)
        arguments = inspect.signature(model.forward).parameters
        self.cache_argument = next(filter(arguments.get, _CACHE_ARGUMENTS), "past_key_values")
        self._after_head = _after_head(self.config)
        attention.use_blocks(model)
        kernels.fuse(model, model.get_output_embeddings())
        head = model.get_output_embeddings()  # It gets only a tile of rows at a time.
        if head is not None and head.weight.nbytes <= _MOST_PACKED:
            linear.pack(head, only_half=True)
        self._packed = False
        self.shares_slots: bool | None = None  # The decode loop finds this out on first use.

    def ready_to_write(self, graphs: bool) -> None:
        self.graphs = graphs
        # A recurrent layer may read its linear layers' weights, which packing takes away.
        if not self._packed and not self.recurrent:
            with heap.loading():
                linear.pack(self.hf)
            self._packed = True

    @property
    def recurrent(self) -> bool:
        """Whether some layer has a state other than keys and values."""
        kinds = " ".join(getattr(self.config.get_text_config(), "layer_types", None) or ())
        stateful = getattr(self.hf, "_is_stateful", False)
        return bool(stateful or re.search("linear|mamba|conv|hybrid|recurrent", kinds))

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
        states: Tensor = self.body(ids, use_cache=cache is not None, **inputs)[0]
        return states.to(self.device)

    @contextmanager
    def recording(self, wanted: Sequence[int]) -> Iterator[dict[int, Tensor]]:
        """The output of each of these layers, counted from 1, in a run of the model inside."""
        seen: dict[int, Tensor] = {}

        def note(layer: int, _: object, __: object, output: Any) -> None:
            seen[layer] = output[0] if isinstance(output, tuple) else output

        with ExitStack() as hooks:
            for layer in wanted:
                if not 1 <= layer <= len(stack := layers(self.hf)):
                    raise UserError(f"{self.name} has {len(stack)} layers, so no layer {layer}")
                hooks.enter_context(stack[layer - 1].register_forward_hook(partial(note, layer)))
            yield seen

    def logits(self, hidden: Tensor) -> Tensor:
        """Float32 logits for some rows, up to a constant per row. They last until the next call."""
        head = self.hf.get_output_embeddings()
        logits = head(hidden, reuse=True) if isinstance(head, linear.OutputLayer) else head(hidden)
        return self._after_head(logits.float()).to(self.device)

    def raw_logits(self, hidden: Tensor) -> Tensor:
        """The checkpoint's own logits. A repetition penalty depends on their signs."""
        if (mean := getattr(self.hf, "mean_output", None)) is None:
            return self.logits(hidden)
        level = self._after_head(hidden.float().to(mean.device) @ mean[:, None])
        return self.logits(hidden).add_(level.to(self.device))

    @torch.inference_mode()
    def check_head(self) -> None:
        """Refuse a model that is not causal, or whose logits are not `logits(hidden(ids))`."""
        ids = torch.tensor([[1, 2, 3], [1, 2, 4]], device=self.device)
        with refusing(f"{self.name} ({self.config.model_type}) cannot be run"):
            own = self.hf(ids, use_cache=False).logits.float().log_softmax(-1).to(self.device)
            ours = self.logits(self.hidden(ids)).log_softmax(-1)
        tolerance = 1e-3 if self.dtype == torch.float32 else 0.3
        if not own.isfinite().any():
            fault = f"gives logits that are not numbers in {self.dtype}"
        elif not torch.allclose(own[0, :2], own[1, :2], atol=tolerance):
            fault = "sees the tokens that it is to predict, so it is no causal language model"
        elif own.shape != ours.shape or not torch.allclose(own, ours, atol=tolerance):
            fault = "changes its logits around the output layer in a way that is unknown here"
        else:
            return
        raise ModelUnavailableError(
            f"{self.name} ({self.config.model_type}) {fault}; name another model"
        )


@contextmanager
def refusing(what: str) -> Iterator[None]:
    """A checkpoint can make transformers raise anything. The user gets one line."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        reason = "out of memory; try dtype=bfloat16" if out_of_memory(error) else first_line(error)
        raise ModelUnavailableError(f"{what} ({reason})") from error


def _soft_cap(config: Any) -> float | None:
    return next(filter(None, (getattr(config.get_text_config(), n, 0) for n in _SOFT_CAPS)), None)


def _after_head(config: Any) -> Callable[[Tensor], Tensor]:
    if cap := _soft_cap(config):
        return lambda logits: logits.div_(cap).tanh_().mul_(cap)
    config = config.get_text_config()
    scale = (getattr(config, "logit_scale", 1) or 1) / (getattr(config, "logits_scaling", 1) or 1)
    return (lambda logits: logits) if scale == 1 else (lambda logits: logits.mul_(scale))


def _saved(folder: Path, wanted: Callable[[str, list[int]], bool]) -> Iterator[tuple[str, Tensor]]:
    """The checkpoint's tensors that are wanted by their name and shape, as they were saved."""
    for path in checkpoint.weight_files(folder):
        if checkpoint.is_pickle(path):
            state = torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
            yield from ((key, t) for key, t in state.items() if wanted(key, list(t.shape)))
            continue
        with safe_open(path, "pt", backend="pread") as file:
            for key, entry in checkpoint.header(path).items():
                if wanted(key, entry["shape"]):
                    yield key, file.get_tensor(key)


def _unrounded(weight: Tensor, folder: Path) -> Tensor:
    """A loaded weight in float32. It is found by its values, since transformers renames keys."""
    if weight.dtype != torch.float32:
        for _, saved in _saved(folder, lambda _, shape: shape == list(weight.shape)):
            if torch.equal(saved.to(weight.dtype).to(weight.device), weight):
                return saved.float().to(weight.device)
    return weight.float()


def _centre(model: Any, folder: Path) -> None:
    """Subtract the mean output vector from a float32 checkpoint's output layer.

    Every probability stays as it was, but GPT-2's logits move from near -100 to near 0. That cuts
    their rounding error in float32 eightfold, so near ties keep their ranks; in bfloat16 they
    would otherwise have steps of 0.5. It is done before rounding, or GPT-2's scores would move
    several times as far.
    """
    head = model.get_output_embeddings()
    large = head.weight.dtype == torch.float32 and head.weight.nbytes > _MOST_CENTRED
    if not (large or head.weight.is_meta or _soft_cap(model.config)):
        weight = _unrounded(head.weight.detach(), folder)
        model.mean_output = weight.mean(0)
        centred = (weight - model.mean_output).to(head.weight.dtype)
        head.weight = nn.Parameter(centred, requires_grad=False)


def _class(config: Any, kind: Kind) -> Any:
    if kind == "language":
        if config.is_encoder_decoder:
            return transformers.AutoModelForSeq2SeqLM
        causal = type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
        if not causal and type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
            return transformers.AutoModelForImageTextToText  # Given no image, it is its text model.
        return transformers.AutoModelForCausalLM
    return {
        "classifier": transformers.AutoModelForSequenceClassification,
        "pooled": transformers.AutoModel,
        "encoder": transformers.AutoModel,
        "masked": transformers.AutoModelForMaskedLM,
    }[kind]


def _placement(folder: Path, device: str, dtype: str) -> Any:
    """One GPU if the weights leave room to work there, else all of them."""
    if device == "cpu":
        return None  # Any other answer would import accelerate.
    if device != "cuda" or torch.cuda.device_count() == 1:
        return device
    size = checkpoint.parameters(folder) * hardware.DTYPES[dtype]
    return "cuda" if size < 0.7 * hardware.free_memory("cuda") else "auto"


def _worth_mapping(folder: Path, dtype: str) -> bool:
    """Whether it is small, is used as it was saved, and is the hub's, whose files never change."""
    files = checkpoint.weight_files(folder)
    if dtype != "float32" or folder.parent.name != "snapshots" or len(files) != 1:
        return False
    (file,) = files
    small = not checkpoint.is_pickle(file) and file.stat().st_size < _MOST_MAPPED
    return small and not any("F16" in t["dtype"] for t in checkpoint.header(file).values())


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


def read_config(folder: Path, name: str) -> Any:
    """The config to load a checkpoint with. One that transformers would misread is refused."""
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    if "/" in (config._attn_implementation or ""):
        raise ModelUnavailableError(f"{name} asks for compiled code from the hub, which is not run")
    parts = config, config.get_text_config()
    if how := next(filter(None, (getattr(c, "quantization_config", None) for c in parts)), None):
        method = how.get("quant_method")
        if method in ("fp8", "mxfp4"):  # Or they would need kernels from the hub.
            how["dequantize"] = True
        # transformers skips a method that it does not know, and drops the weights' scales.
        if import_module("transformers.quantizers").AutoHfQuantizer.supports_quant_method(how):
            return config
    else:
        method = "a method that its config does not name"
        files = (file for file in checkpoint.weight_files(folder) if not checkpoint.is_pickle(file))
        saved = {key: t["dtype"] for file in files for key, t in checkpoint.header(file).items()}
        narrow = any(dtype.startswith(("F8", "F4", "I8", "U", "I32")) for dtype in saved.values())
        if not (narrow and any(map(_SCALES.search, saved))):
            return config
    raise ModelUnavailableError(
        f"{name} is quantised with {method}, which transformers cannot read; "
        "name the unquantised model"
    )


def load(folder: Path, name: str, kind: Kind, device: str, dtype: str) -> Any:
    """The transformers model in `folder`, on the device. Missing weights are an error."""
    reading = nullcontext() if device == "cpu" and _worth_mapping(folder, dtype) else _unmapped()
    with refusing(f"{name} cannot be loaded as a {kind} model"), reading, without_compiler():
        config = read_config(folder, name)
        causal = kind == "language" and not config.is_encoder_decoder
        full = causal and config.dtype in (None, torch.float32)
        model, report = _class(config, kind).from_pretrained(
            folder,
            config=config,
            dtype=getattr(torch, dtype),
            device_map=_placement(folder, device, dtype),
            trust_remote_code=False,
            weights_only=True,
            use_kernels=False,  # Or transformers would fetch compiled code from the hub.
            output_loading_info=True,
            key_mapping={r"^model\.": ""} if kind == "pooled" else None,
        )
    # transformers fills missing weights at random, which would give scores that mean nothing.
    unused = ("pooler.", "final_logits_bias") if kind != "classifier" else ()
    if missing := sorted(k for k in report["missing_keys"] if not k.startswith(unused)):
        raise ModelUnavailableError(
            f"{name} is not a trained {kind} model: it has no weights for {missing[0]}"
        )
    if full:
        _centre(model, folder)
    if kind == "pooled":
        embeddings = model.get_input_embeddings().weight
        model.pooled_head = _pooled_head(folder, name).to(embeddings.device)
    return model


def _pooled_head(folder: Path, name: str) -> nn.Linear:
    """The linear layer that a checkpoint such as Desklib's keeps beside its encoder."""
    saved = _saved(folder, lambda key, _: key in ("classifier.weight", "classifier.bias"))
    weights = {key.removeprefix("classifier."): tensor for key, tensor in saved}
    if len(weights) != 2:
        raise ModelUnavailableError(f"{name} has no linear classifier for head=mean_pool")
    head = nn.Linear(weights["weight"].shape[1], weights["weight"].shape[0])
    head.load_state_dict(weights)
    return head


def load_tokenizer(folder: Path, name: str) -> Any:
    with refusing(f"the tokenizer of {name} cannot be loaded"):
        return transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
