"""Two GPUs that are not there, to catch a tensor on the wrong device.

Inside `Cards`, every tensor stays on the CPU, but it remembers the device that it was sent to and
reports that one. An operation that mixes devices fails where it would on real GPUs.
"""

import torch
from accelerate import dispatch_model
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode, _pop_mode_temporarily

from detectbench.benchmark.runtime.generation import decode
from detectbench.benchmark.runtime.models import pool

HOST, FIRST, LAST = torch.device("cpu"), torch.device("cuda", 0), torch.device("cuda", 1)


def _where(tensor):
    return getattr(tensor.untyped_storage(), "card", HOST)


def _named(device):
    device = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
    return FIRST if device == torch.device("cuda") else device


def _tensors(*values):
    found = []
    for value in values:
        if isinstance(value, list | tuple | dict):
            found += _tensors(*(value.values() if isinstance(value, dict) else value))
        elif isinstance(value, Tensor) and not value.is_meta:
            found.append(value)
    return found


class Cards(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), getattr(func, "__name__", "")
        if func == Tensor.device.__get__ and not args[0].is_meta:
            return _where(args[0])
        if name in ("to", "cpu"):
            return self._moved(name, *args, **kwargs)
        if name in (
            "__get__",
            "__set__",
            "size",
            "dim",
            "_has_compatible_shallow_copy_type",
            "_parse_to",
        ):
            return func(*args, **kwargs)
        device = self._common(name, args, kwargs)
        if kwargs.get("device") is not None and _named(kwargs["device"]).type != "meta":
            device, kwargs["device"] = _named(kwargs["device"]), HOST
        result = func(*args, **kwargs)
        given = [tensor.untyped_storage() for tensor in _tensors(args, kwargs)]
        for tensor in _tensors(result):
            if not any(tensor.untyped_storage() is storage for storage in given):
                tensor.untyped_storage().card = device
        return result

    @staticmethod
    def _common(name, args, kwargs):
        tensors = _tensors(args, kwargs)
        if name in ("copy_", "type_as", "view_as", "expand_as"):
            tensors = tensors[:1]
        elif name in ("__getitem__", "__setitem__"):  # An index may also be on the host.
            tensors = tensors[:1] + [t for t in _tensors(args[1]) if _where(t) != HOST]
        devices = {_where(t) for t in tensors if t.ndim or _where(t) != HOST}
        if name in ("numpy", "__array__"):
            devices.add(HOST)
        if len(devices) > 1:
            raise RuntimeError(f"{name} got tensors on {sorted(map(str, devices))}")
        return devices.pop() if devices else HOST

    @staticmethod
    def _moved(name, tensor, *args, device=None, dtype=None, copy=False, **_):
        for arg in args:
            if isinstance(arg, Tensor):
                device, dtype = _where(arg), arg.dtype
            elif isinstance(arg, torch.dtype):
                dtype = arg
            elif arg is not None and not isinstance(arg, bool):
                device = arg
        if tensor.is_meta or str(device) == "meta":
            return tensor.to("meta", dtype)
        to = HOST if name == "cpu" else _where(tensor) if device is None else _named(device)
        moved = tensor.to(dtype or tensor.dtype, copy=copy or to != _where(tensor))
        moved.untyped_storage().card = to
        return moved


def spread(model):
    """As `device_map="auto"` does: the top layers, and an output layer of its own, go last."""
    first = {id(model.get_input_embeddings().weight)}
    places, later = {}, False

    def place(name, module):
        nonlocal later
        if isinstance(module, nn.ModuleList):
            places.update({f"{name}.{i}": int(i >= len(module) // 2) for i in range(len(module))})
            later = True
        elif any(isinstance(part, nn.ModuleList) for part in module.modules()):
            prefix = f"{name}." if name else ""
            own = [*module.named_parameters(recurse=False), *module.named_buffers(recurse=False)]
            places.update({prefix + key: 0 for key, _ in own})
            for key, child in module.named_children():
                place(prefix + key, child)
        else:
            tied = first & set(map(id, module.parameters()))
            places[name] = int(later and not tied and name != "pooled_head")

    place("", model)
    skip = model._skip_keys_device_placement
    return dispatch_model(model, places, main_device=0, skip_keys=skip)


def install(monkeypatch, place=spread):
    """`Runtime("cuda")` now sees two cards, and `place(model)` puts each model on them."""
    load = pool.load

    def placed(folder, name, kind, device, dtype):
        with _pop_mode_temporarily():
            model = load(folder, name, kind, "cpu", dtype)
        model = place(model)
        if hasattr(model, "mean_output"):
            model.mean_output = model.mean_output.to(model.get_output_embeddings().weight.device)
        return model

    monkeypatch.setattr(pool, "load", placed)
    monkeypatch.setattr(pool.hardware, "pick_device", lambda device: device)
    monkeypatch.setattr(decode, "free_memory", lambda _: 1 << 30)
