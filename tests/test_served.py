"""Generation through an OpenAI-compatible endpoint: a real server, and a stand-in for faults."""

import json
import signal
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
from detectbench.benchmark.plugins import NoReplyError
from detectbench.benchmark.runtime import Completion
from detectbench.benchmark.runtime.generation.served import Served
from detectbench.benchmark.runtime.models.endpoint import Endpoint
from detectbench.benchmark.storage.cache import Cache

import tiny
from helpers import pairs, serving

KEY = "sk-test-0123456789"
SERVED = [f"models.{role}=openai:m" for role in ("paraphraser", "continuer", "rewriter")]


class Handler(BaseHTTPRequestHandler):
    """Echoes the last turn in upper case, unless there is a fault to play.

    The server's `script` has faults in turn, and its `faults` has them by a part of the last turn.
    """

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.bodies.append(body)
            server.keys.add(self.headers["Authorization"])
            server.busy += 1
            server.most = max(server.most, server.busy)
            turn = body["messages"][-1]["content"]
            act = next((fault for part, fault in server.faults.items() if part in turn), {})
            act = server.script.pop(0) if server.script else act
        time.sleep(act.get("wait", 0))
        message = {"content": act.get("text", turn.upper()), "refusal": act.get("refusal")}
        reply = {"choices": [{"message": message, "finish_reason": act.get("finish", "stop")}]}
        if "status" in act:
            reply = {
                "error": {"message": act.get("says", f"refused: {self.headers['Authorization']}")}
            }
        with server.lock:
            server.busy -= 1
        with suppress(OSError):  # The client may have given up.
            self.send_response(act.get("status", 200))
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            self.wfile.write(act.get("raw", json.dumps(reply)).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with serving(Handler) as (found, address):
        vars(found).update(script=[], bodies=[], keys=set(), busy=0, most=0, lock=threading.Lock())
        found.faults = {}
        monkeypatch.setenv("OPENAI_BASE_URL", f"{address}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield found


def ask(texts, model="m", sampling=(9, 0.7), **endpoint):
    rt = Runtime("cpu", endpoint=Endpoint(**endpoint), cache=Cache(Path("cache")))
    return rt.generate(
        f"openai:{model}", [Request(Chat.of(text)) for text in texts], Sampling(*sampling)
    )


def test_requests_run_concurrently_within_their_bound(server):
    server.script = [{"wait": 0.2}] * 9
    assert [reply.text for reply in ask("abcdefghi", concurrency=3)] == list("ABCDEFGHI")
    assert server.most == 3
    assert server.keys == {f"Bearer {KEY}"}
    assert {"model": "m", "max_tokens": 9, "temperature": 0.7}.items() <= server.bodies[0].items()


def test_nothing_is_paid_for_twice_even_after_a_failure(server):
    server.script = [{}, {}, {"status": 401}]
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
    with pytest.raises(NoReplyError, match="no answer"):
        ask("a")
    assert len(server.bodies) == 6


@pytest.mark.parametrize(
    ("fault", "reason", "requests"),
    [
        ({"status": 200}, "reported an error", 3),
        ({"text": None}, "no answer", 3),
        ({"text": None, "refusal": "No."}, "refused", 1),
        ({"text": None, "finish": "length"}, "token limit", 1),
        ({"text": "<think>Hm", "finish": "length"}, "token limit", 1),
        ({"text": "<think>Hm.</think>"}, "no answer", 3),
        ({"finish": "content_filter"}, "content filter", 1),
        ({"finish": "error"}, "not finished", 3),
        ({"raw": '{"choices": [{"message": null}]}'}, "no answer", 3),
        ({"raw": '{"choices": []}'}, "not an OpenAI-compatible", 3),
        ({"raw": '{"choi'}, "not an OpenAI-compatible", 3),
        ({"status": 400}, "status 400", 1),
        ({"status": 500}, "status 500", 2),  # The second finds that the server is up.
    ],
    ids=str,
)
def test_a_failed_reply_is_not_kept(server, fault, reason, requests):
    server.faults = {"b": fault}
    with pytest.raises(NoReplyError, match=reason) as caught:
        ask("abc", retries=0)
    assert KEY not in str(caught.value)
    assert len(server.bodies) == 2 + requests
    server.faults = {}
    assert [reply.text for reply in ask("abc")] == list("ABC")
    assert len(server.bodies) == 3 + requests


def test_an_outage_stops_the_requests(server):
    server.faults = {"": {"status": 503}}
    with pytest.raises(UserError, match="run again to resume"):
        ask("abcdef", retries=0, concurrency=1)
    assert len(server.bodies) == 2


def test_an_answer_is_joined_and_has_no_thinking(server):
    parts = [{"type": "thinking", "thinking": []}, *({"type": "text", "text": t} for t in "xy")]
    server.faults = {"a": {"text": parts}, "b": {"text": "<think>Hm.</think>\n\nz"}}
    assert [reply.text for reply in ask("ab")] == ["xy", "z"]


def test_a_stored_reply_without_an_answer_is_asked_for_again(server, bench, monkeypatch):
    grid = {"attacks": ["raidar_a"], "detectors": ["newlines"], "data": pairs(2)}
    with monkeypatch.context() as patch:
        patch.setattr(Served, "_ask", lambda *_: {"text": "", "cut_off": False})
        assert not any(bench(*SERVED, **grid).cells[0].texts("rewrite"))
    for _ in range(2):
        assert all(bench(*SERVED, **grid).cells[0].texts("rewrite"))
        assert len(server.bodies) == 2


def marked(count):
    """Pairs, in which the first machine text has a word that the server can fail on."""
    data = pairs(count)
    return data | {"sampled": [f"Poison {data['sampled'][0]}", *data["sampled"][1:]]}


@pytest.mark.parametrize(
    "attack", ["raidar_a", "recursive", "redteam_substitution", "redteam_prompt"]
)
def test_a_failed_request_costs_one_rewrite(server, bench, attack):
    words = [*SERVED, *["attack.recursive.attack=raidar_a"] * (attack == "recursive")]
    grid = {"attacks": [attack], "detectors": ["newlines"], "data": (data := marked(4))}
    server.faults = {"Poison": {"status": 400}}
    (cell,) = bench(*words, **grid).cells
    assert cell.texts("rewrite")[0] == data["sampled"][0]
    assert cell.summary.quality.invalid["the request failed with status 400"] == 1
    assert sum("Poison" in str(body) for body in server.bodies) == 1
    server.bodies = []
    assert bench(*words, **grid).cells[0].texts("rewrite") == cell.texts("rewrite")
    assert len(server.bodies) == 1
    server.faults, server.bodies = {}, []
    bench(*words, **grid)
    assert server.bodies
    assert all("poison" in str(body).lower() for body in server.bodies)


def test_an_attack_whose_every_request_fails_has_no_cell(server, bench):
    server.faults = {"": {"finish": "content_filter"}}
    results = bench(*SERVED, attacks=["none", "raidar_a"], detectors=["newlines"], failures=1)
    assert [cell.name("attack") for cell in results.cells] == ["none"]


@pytest.mark.parametrize("detector", ["raidar", "dna_gpt"])
def test_a_failed_request_costs_one_score_and_leaves_no_trace(server, bench, detector):
    def scores(*words):
        results = bench(*SERVED, *words, detectors=[detector], data=marked(6))
        return results.cells[0].summary.unscorable, [r["score"] for r in results.rows("scores")]

    server.faults = {"Poison": {"text": None, "refusal": "No."}}
    assert scores()[0] == {"the model refused": 1}
    assert len({json.dumps(body) for body in server.bodies}) == len(server.bodies)
    server.faults, server.bodies = {}, []
    healed = scores()
    assert all("Poison" in str(body) for body in server.bodies)
    assert healed == scores("cache_dir=fresh")


def test_ctrl_c_does_not_wait_for_replies(server):
    server.faults = {"": {"wait": 20}}
    code = "import signal; signal.signal(2, signal.default_int_handler); from detectbench import *"
    code += "; Runtime('cpu').generate('openai:m', [Request(Chat.of('a'))], Sampling())"
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.DEVNULL) as child:
        while not server.bodies and child.poll() is None:
            time.sleep(0.05)
        assert server.bodies
        child.send_signal(signal.SIGINT)
        assert child.wait(10) == -signal.SIGINT


@pytest.mark.parametrize(
    ("model", "sampling", "endpoint", "expected"),
    [
        ("m", (9,), {}, {}),
        ("m", (9, 0, 0, 0.8), {}, {"temperature": 0, "top_p": 0.8}),
        ("m", (9, 0, 0, 0.8), {"send_temperature": False}, {"top_p": 0.8}),
        ("m", (9, 0, 0, 0.8), {"send_top_p": False}, {"temperature": 0}),
        (
            "m",
            (9,),
            {"extra_sampling": True},
            {"temperature": 1, "top_p": 1, "top_k": 0, "repetition_penalty": 1},
        ),
        ("gpt-6-luna", (9, 0), {}, {"temperature": 0, "reasoning_effort": "none"}),
        (
            "gpt-6-luna",
            (9, 0),
            {"reasoning_effort": "low"},
            {"reasoning_effort": "low", "max_tokens": 4105},
        ),
        ("claude-sonnet-5-6", (9, 0, 0, 0.8), {}, {"max_tokens": 4105}),
        ("claude-sonnet-5-6", (9,), {"thinking_tokens": 0}, {}),
        ("claude-3-5-sonnet", (9, 0), {}, {"temperature": 0}),
    ],
)
def test_only_what_was_set_and_suits_the_model_is_sent(server, model, sampling, endpoint, expected):
    ask("a", model, sampling, send_seed=False, **endpoint)
    (body,) = server.bodies
    assert body == {"model": model, "messages": body["messages"], "max_tokens": 9} | expected


def test_a_refused_setting_is_named_and_results_say_that_it_is_off(server, bench):
    server.script = [{"status": 400, "says": "`temperature` is deprecated for this model."}]
    with pytest.raises(UserError, match=r"endpoint\.send_temperature=false"):
        ask("a")
    results = bench(
        *SERVED,
        "endpoint.send_top_p=false",
        attacks=["raidar_a"],
        detectors=["newlines"],
        data=pairs(2),
    )
    assert "+no-top_p: raidar_a" in results.table()
    assert "+no-temperature" in Runtime("cpu").models.revision("openai:claude-sonnet-5-6")


def test_a_server_that_wants_the_limits_newer_name_gets_it(server):
    server.script = [{"status": 400, "says": "Use 'max_completion_tokens' instead."}]
    assert ask("a") == [Completion("A", False)]
    assert server.bodies[1]["max_completion_tokens"] == 9


def test_a_cut_off_reply_is_marked(server):
    server.script = [{"finish": "length"}]
    assert ask("a") == [Completion("A", True)]


def test_each_method_that_needs_only_text_runs_on_an_endpoint(server, bench):
    attacks = ["raidar_a", "raft", "redteam_substitution", "redteam_genetic", "redteam_prompt"]
    results = bench(*SERVED, attacks=attacks, detectors=["dna_gpt", "raidar"], data=pairs(5))
    assert len(results.cells) == 10
    assert {body["messages"][-1]["role"] for body in server.bodies} == {"user"}


def test_a_served_judge(server, bench):
    thought = "<think>Fluency: 1?</think>"
    server.script = [{"text": f"{thought}Fluency: {n}\nConsistency: 2"} for n in (5, 4)]
    server.script += [{"status": 400}]
    words = "quality.judge=openai:m", "quality.judge_tokens=99"
    results = bench(*words, attacks=["truncate"], data=pairs(3))
    assert server.bodies[0]["max_tokens"] == 99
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
    unscorable = served.cells[1].summary.unscorable  # The tiny model may end a reply at once.
    assert unscorable.keys() <= {"the reply had no answer"}
    assert sum(unscorable.values()) <= 2
