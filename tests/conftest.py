import functools
import json
import os

import pytest

import detectbench
from detectbench import cli as command_line
from detectbench.benchmark.config import build as methods
from detectbench.benchmark.config import compose, settings
from detectbench.benchmark.errors import UserError
from detectbench.benchmark.runtime.models import hardware

import tiny
from helpers import SHARED, Printed, pairs
from plain import Plain


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", help="where the product runs: cpu or cuda")
    parser.addoption("--record-golden", action="store_true", help="see test_golden.py")
    parser.addoption("--kills", type=int, default=2, help="how many runs are killed and resumed")


def pytest_xdist_setupnodes():
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # The workers fill the cores between them.


@pytest.fixture(scope="session")
def device(request):
    return request.config.getoption("--device")


@pytest.fixture(scope="session")
def paths(tmp_path_factory):
    return tiny.build(tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="session")
def twin(paths):
    """A tiny model as stock transformers loads it."""
    return functools.cache(lambda name, *kind: Plain.load(paths[name], *kind))


@pytest.fixture
def rt(device):
    return detectbench.Runtime(device, "float32")


@pytest.fixture(scope="session")
def method(paths):
    """A built-in attack or detector on the tiny models, from its own YAML."""

    @functools.cache
    def build(group, name, *changes):
        words = tiny.overrides(paths, **{f"{group}s": [name]})
        (found,) = compose.jobs([*words, *(f"{group}.{name}.{change}" for change in changes)])
        return methods.build(found, group, name).plugin

    return build


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test runs in an empty folder, which also holds its results and its cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(settings, "default_cache", lambda: tmp_path / "cache")
    monkeypatch.setattr(hardware, "cpu_has_bfloat16", lambda: False)  # The same on every CPU.
    for name in "OPENAI_API_KEY", "OPENAI_BASE_URL", "WANDB_API_KEY":
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.fixture
def bench(paths, device):
    """`detectbench.run` on the tiny models. A list may mix built-in names and functions."""

    def run(*words, attacks=("none",), detectors=("logrank",), data=None, failures=0, **options):
        names = [[m for m in given if isinstance(m, str)] for given in (attacks, detectors)]
        own = [[m for m in given if not isinstance(m, str)] for given in (attacks, detectors)]
        results = detectbench.run(
            *tiny.overrides(paths, *names),
            f"device={device}",
            *words,
            data=data or pairs(8),
            attacks=own[0],
            detectors=own[1],
            progress=False,
            **options,
        )
        assert len(results.failures) == failures, results.failures
        return results

    return run


@pytest.fixture
def cli(capsys):
    """The command line, in this process."""

    def run(*words):
        capsys.readouterr()
        status = command_line.main([str(word) for word in words])
        return Printed(status, *capsys.readouterr())

    return run


@pytest.fixture
def data_file(folder):
    (path := folder / "pairs.json").write_text(json.dumps(pairs(24)))
    return path


@pytest.fixture(scope="session")
def data_dir(tmp_path_factory):
    """A folder with the authors' files, downloaded if none is at hand."""
    found = SHARED / "data" if (SHARED / "data").is_dir() else tmp_path_factory.mktemp("data")
    (config,) = compose.jobs([])
    try:
        for name in "xsum", "squad", "longqa":
            methods.build(config, "dataset", name).plugin.load(found, None)
    except UserError as error:
        pytest.skip(f"the published datasets cannot be had: {error}")
    return found


@pytest.fixture(scope="session")
def xsum(data_dir):
    return json.loads(next(data_dir.glob("xsum_qwen*")).read_bytes())
