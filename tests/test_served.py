"""Generation through an OpenAI-compatible endpoint: a real server, and a stand-in for faults."""

import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from detectbench import Chat, Request, Runtime, Sampling, UserError
from detectbench.benchmark.runtime import Completion
from detectbench.benchmark.runtime.models.endpoint import Endpoint
from detectbench.benchmark.storage.cache import Cache

import tiny
from helpers import pairs, serving

KEY = "sk-test-0123456789"


class Handler(BaseHTTPRequestHandler):
    """Echoes the last turn in upper case, unless the server's `script` has a fault to play."""

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.bodies.append(body)
            server.keys.add(self.headers["Authorization"])
            server.busy += 1
            server.most = max(server.most, server.busy)
            act = server.script.pop(0) if server.script else {}
        time.sleep(act.get("wait", 0))
        message = {
            "role": "assistant",
            "content": act.get("text", body["messages"][-1]["content"].upper()),
        }
        reply = {"choices": [{"message": message, "finish_reason": act.get("finish", "stop")}]}
        if "status" in act:
            reply = {"error": {"message": f"refused: {self.headers['Authorization']}"}}
        with server.lock:
            server.busy -= 1
        with suppress(OSError):  # The client may have given up.
            self.send_response(act.get("status", 200))
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with serving(Handler) as (found, address):
        vars(found).update(script=[], bodies=[], keys=set(), busy=0, most=0, lock=threading.Lock())
        monkeypatch.setenv("OPENAI_BASE_URL", f"{address}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield found


def ask(texts, **endpoint):
    rt = Runtime("cpu", endpoint=Endpoint(**endpoint), cache=Cache(Path("cache")))
    return rt.generate("openai:m", [Request(Chat.of(text)) for text in texts], Sampling(9, 0.7))


def test_requests_run_concurrently_within_their_bound(server):
    server.script = [{"wait": 0.2}] * 9
    assert [reply.text for reply in ask("abcdefghi", concurrency=3)] == list("ABCDEFGHI")
    assert server.most == 3
    assert server.keys == {f"Bearer {KEY}"}
    assert {"model": "m", "max_tokens": 9, "temperature": 0.7, "top_p": 1}.items() <= server.bodies[
        0
    ].items()


def test_nothing_is_paid_for_twice_even_after_a_failure(server):
    server.script = [{}, {}, {"status": 400}]
    with pytest.raises(UserError, match="run again to resume"):
        ask("aabc", concurrency=1)
    assert [reply.text for reply in ask("cbaa")] == list("CBAA")
    assert [body["messages"][0]["content"] for body in server.bodies] == list("abcc")


@pytest.mark.parametrize(
    "fault",
    [{"status": 429}, {"status": 503}, {"wait": 1.5}, {"text": ""}, {"text": None}],
    ids=str,
)
def test_a_passing_fault_is_tried_again(server, fault):
    server.script = [fault]
    assert ask("a", timeout=1) == [Completion("A", False)]
    assert len(server.bodies) == 2


def test_retries_are_bounded(server):
    server.script = [{"status": 429}] * 3 + [{"text": ""}] * 9
    with pytest.raises(UserError, match="429"):
        ask("a", retries=2)
    assert ask("a") == [Completion("", False)]
    assert len(server.bodies) == 6


def test_a_cut_off_reply_is_marked(server):
    server.script = [{"finish": "length"}]
    assert ask("a") == [Completion("A", True)]


def test_each_method_that_needs_only_text_runs_on_an_endpoint(server, bench):
    attacks = ["raidar_a", "raft", "redteam_substitution", "redteam_genetic", "redteam_prompt"]
    roles = [f"models.{role}=openai:m" for role in ("paraphraser", "continuer", "rewriter")]
    results = bench(*roles, attacks=attacks, detectors=["dna_gpt", "raidar"], data=pairs(5))
    assert len(results.cells) == 10
    # DNA-GPT's authors put the prefix in an assistant turn.
    assert any([m["role"] for m in b["messages"]] == ["system", "assistant"] for b in server.bodies)


def test_a_served_judge(server, bench):
    server.script = [{"text": f"Fluency: {n}\nConsistency: 2"} for n in (5, 4)]
    results = bench("quality.judge=openai:m", attacks=["truncate"], data=pairs(2))
    quality = results.cells[0].summary.quality
    assert (quality.fluency, quality.consistency) == (4.5, 2)
    assert "Fluency" in results.table()


def test_the_key_reaches_no_file_and_no_log(server, cli, paths, data_file, folder):
    words = "run", "--data", data_file, *tiny.overrides(paths, ["raidar_a"], ["newlines"])
    words += "models.paraphraser=openai:m", "hydra.verbose=false", "wandb=offline"
    server.script = [{"status": 401}]
    failed, done = cli(*words), cli(*words)
    assert (failed.status, done.status) == (1, 0)
    assert "refused: Bearer ***" in failed.err
    assert KEY not in failed.err + done.err + done.out
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert not [path for path in files if KEY.encode() in path.read_bytes()]


def test_a_real_server_gives_what_the_local_model_gives(paths, bench, folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    serve = [sys.executable, "-m", "transformers.cli.transformers", "serve", paths["instruct"]]
    serve += ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    log = folder / "server.log"
    with log.open("wb") as out, subprocess.Popen(serve, stdout=out, stderr=out) as running:
        try:
            for _ in range(600):
                assert running.poll() is None, log.read_text()
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            greedy = (
                "attack.raidar_a.sampling={temperature:0,repetition_penalty:1}",
                "attack.raidar_a.max_growth=null",
            )
            grid = {"attacks": ["raidar_a"], "data": pairs(4)}
            remote = [f"endpoint.base_url=http://127.0.0.1:{port}/v1", "endpoint.concurrency=2"]
            remote += [
                f"models.{role}=openai:{paths['instruct']}"
                for role in ("paraphraser", "continuer", "rewriter")
            ]
            served = bench(*greedy, *remote, detectors=["dna_gpt", "raidar"], **grid)
        finally:
            running.kill()
    assert served.cells[0].texts("rewrite") == bench(*greedy, **grid).cells[0].texts("rewrite")
    assert [row["n_unscorable"] for row in served.rows()][1] == 0
