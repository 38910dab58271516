"""The attacks that paraphrase: CoPA's retries, and those that work by sentence."""

import math
from dataclasses import replace

import pytest
import torch

from detectbench import Request, Runtime, Sampling, UserError
from detectbench.attacks.copa import before_restart
from detectbench.attacks.shared.by_sentence import long_sentences
from detectbench.attacks.shared.edits import splice
from detectbench.attacks.surprisal import invents
from detectbench.benchmark.config import compose
from detectbench.benchmark.config.build import build
from detectbench.benchmark.runtime import Completion
from detectbench.benchmark.runtime.generation import decode

import tiny
from helpers import first_try
from plain import scoring, writing
from tiny import TEXTS

FIRST, SECOND = "The council met in Leeds on Monday.", "It voted to close 12 of the old schools."
TEXT = f"  {FIRST}\n\nA heading\n\n{SECOND} So it goes.\n"


class Writes:
    """A runtime whose model answers each request with `reply(last turn, try or draw)`."""

    def __init__(self, reply, entailed=lambda old, new: 1.0):
        self.reply, self.entailed, self.requests = reply, entailed, []

    def count_tokens(self, _, texts):
        return [len(text.split()) for text in texts]

    def begin_chunk(self):
        pass

    def classify_pairs(self, _, pairs, needs):
        return [{"entailment": self.entailed(*pair)} for pair in pairs]

    def stream(self, _, requests, sampling, retry=None, **__):
        self.requests += requests
        for i, request in enumerate(requests):
            tries = []
            while not tries or (retry and retry([(i, tries)])[0]):
                text = self.reply(request.prompt.turns[-1][1], request.draw + len(tries))
                tries.append(Completion(text, cut_off=text.endswith("…")))
            yield i, tries

    def generate(self, *arguments):
        return [tries[-1] for _, tries in self.stream(*arguments)]


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        ("It rained. OUTPUT: It poured.", "It rained. "),
        ('OUTPUT: "It rained."\n\n**Output:** more', 'OUTPUT: "It rained."\n\n'),
        ("It rained.\n\nINPUT: It rains.", "It rained.\n\n"),
        ("INPUT: It rains.\nOUTPUT: It rained.", ""),
        ("Input Message:\nIt rains.", ""),
        ("\nOUTPUT: It rained.", None),
        ("The input is: rain. Its output: mud.", None),
    ],
)
def test_where_a_reply_starts_over(reply, kept):
    assert before_restart(reply, "It rains.") == (reply if kept is None else kept)
    assert before_restart(reply, "The form says\nInput: rain") == reply


class Rules:
    """A gate that rejects what is in capitals, and a similarity that likes long rewrites."""

    threshold = 5

    def faults(self, pairs, rt):
        return ["shouts" if new.isupper() or not new else None for _, new in pairs]

    def compare(self, pairs, rt):
        return [len(new) for _, new in pairs]


@pytest.mark.parametrize(
    ("rule", "replies", "text", "tries"),
    [
        ("gate", ["A LONG SHOUT", "INPUT: a copy", "ok. OUTPUT: more"], "ok.", 3),
        ("gate", ["SHOUT", "A LONG SHOUT", "NO"], "A LONG SHOUT", 3),
        ("gate", ["ok", "never asked for"], "ok", 1),
        ("similarity", ["ok", "A LONG SHOUT", "never asked for"], "A LONG SHOUT", 2),
        ("similarity", ["ok. OUTPUT: more"], "ok. OUTPUT: more", 1),
    ],
)
def test_copa_tries_again_by_its_rule(method, rule, replies, text, tries):
    attack = method("attack", "copa", "max_tries=3")
    attack = replace(attack, retry=rule, gate=Rules(), similarity=Rules())
    (rewrite,) = attack.rewrite(["It rains."], Writes(lambda _, n: replies[n]))
    assert (rewrite.text, rewrite.tries) == (text, tries)


def test_copa_stops_trying_exactly_when_the_runs_gate_passes_a_rewrite(bench):
    words = "attack.copa.max_tries=4", "quality.max_loss_increase=99"
    words += "quality.similarity.threshold=-1", "quality.min_length_ratio=0.37"
    rows = list(bench(*words, attacks=["copa"]).rows("texts"))
    assert all(row["valid"] or row["tries"] == 4 for row in rows)
    assert {row["valid"] for row in rows} == {True, False}
    assert any(row["valid"] and row["tries"] > 1 for row in rows)


def test_copa_does_not_try_again_for_a_language_that_the_gate_cannot_judge(method, rt):
    german = "Der Stadtrat hat am Montag beschlossen, zwölf der alten Schulen zu schließen."
    gate = method("attack", "copa").gate
    for threshold, fault in (-1, None), (1, "language not judged"):
        own = replace(gate, similarity=replace(gate.similarity, threshold=threshold))
        assert own.faults([(german, german.replace("Montag", "Dienstag"))], rt) == [fault]


def test_the_gate_is_in_copas_key_only_if_it_decides(paths, rt):
    def key(*words):
        (job,) = compose.jobs([*tiny.overrides(paths, ["copa"]), *words])
        return rt.identity.describe(build(job, "attack", "copa").plugin)

    stricter, authors = "quality.max_repetition=0.1", "attack.copa.retry=similarity"
    assert key() == key(f"quality.judge={paths['instruct']}") != key(stricter)
    assert key(authors) == key(authors, stricter)
    assert not {".retry", ".gate"} & key(authors).keys()  # As before it had them.


@pytest.mark.parametrize("steps", [1, 8])
def test_a_reply_ends_at_the_same_token_however_many_come_at_once(rt, paths, monkeypatch, steps):
    start = decode.Decoder.__init__

    def in_rounds(self, *arguments):
        start(self, *arguments)
        self._round = steps

    monkeypatch.setattr(decode.Decoder, "__init__", in_rounds)
    requests, text = [Request(t[:30]) for t in TEXTS[:6]], rt.tokens(paths["base"]).text
    whole = rt.generate(paths["base"], requests, Sampling(20))
    ended = rt.generate(paths["base"], requests, Sampling(20), until=lambda i, t: len(t) > 25 * i)
    for i, (all_of_it, reply) in enumerate(zip(whole, ended, strict=True)):
        over = [n for n in range(1, 21) if len(text(all_of_it.tokens[:n])) > 25 * i]
        assert reply.tokens == all_of_it.tokens[: min(over, default=20)]
        assert reply.cut_off == (all_of_it.cut_off and not over)
    assert {reply.cut_off for reply in ended} == {True, False}


def test_sentences_are_replaced_in_place():
    spans = long_sentences(TEXT)
    assert [TEXT[a:b] for a, b in spans] == [FIRST, SECOND]
    assert splice(TEXT, [(spans[1], "B"), (spans[0], "A")]) == "  A\n\nA heading\n\nB So it goes.\n"
    assert long_sentences("") == long_sentences(" \n\n ") == []


@pytest.mark.parametrize("surrogate", ["base", "gpt2", "instruct"])
def test_surprisal_gives_its_twins_tokens(method, device, paths, twin, surrogate):
    attack, lm = method("attack", "surprisal"), twin("instruct")
    attack = replace(attack, surrogate=paths[surrogate], min_entailed=0, max_tries=1)

    def steer(paraphraser, other, _):
        p, q = paraphraser.softmax(1), other.softmax(1)
        return torch.where(p >= attack.alpha * p.max(), (p / q**attack.lam).log(), -math.inf)

    rt, seen = Runtime(device, "float32", batch_rows=6), {}
    stream = rt.stream

    def noted(model, requests, *arguments, **options):
        for at, tries in stream(model, requests, *arguments, **options):
            seen[requests[at].prompt.turns[-1][1]] = list(tries[0].tokens)
            yield at, tries

    rt.stream = noted
    attack.rewrite(TEXTS[:4], rt)
    assert len(seen) > 6
    for text in TEXTS[:4]:
        for start, end in long_sentences(text):
            prompt = writing.chat(lm, text[start:end], attack.system)
            before = lm.tokenizer(text[:start][-200:].strip() or "\n").input_ids
            assert seen[text[start:end]] == writing.generate(
                lm, prompt, attack.sampling, first_try(prompt), before, steer, other=twin(surrogate)
            )


def test_a_surrogate_needs_the_paraphrasers_tokenizer(method, rt, paths):
    with pytest.raises(UserError, match="different tokenizers"):
        replace(method("attack", "surprisal"), surrogate=paths["foreign"]).rewrite([TEXT], rt)


@pytest.mark.parametrize(
    "bad",
    [
        "On Monday the council sat in Bradford.",
        "On Monday the 9 members sat in Leeds.",
        "They sat.",
        "On Monday the council never sat in Leeds.",
        "On Monday the council sat in Leeds and…",
    ],
)
def test_surprisal_tries_a_sentence_again_and_keeps_it_if_no_try_is_faithful(method, bad):
    attack = method("attack", "surprisal", "min_entailed=0.5", "min_length_ratio=0.5")
    good = "On Monday, Leeds' council convened."
    rt = Writes(
        lambda old, n: f"Here is the paraphrase: {good}" if old == FIRST and n == 1 else bad,
        lambda old, new: float(old == FIRST and "never" not in new),
    )
    (rewrite,) = attack.rewrite([TEXT], rt)
    assert (rewrite.text, rewrite.tries, rewrite.queries) == (TEXT.replace(FIRST, good), 3, 0)


def test_a_name_may_change_its_ending_but_not_be_new():
    assert not invents("Then the Germans shut 12 schools.", "Germany closed 12.")
    assert invents("Then the French shut 12 schools.", "Germany closed 12.")


def test_back_translation_goes_there_and_back_and_keeps_what_gets_lost(method):
    def translate(turn, _):
        instruction, sentence = turn.split("\n\n")
        language = instruction.split()[4].rstrip(".")
        return f"{language}({sentence})" + "…" * (language == "English" and "12" in sentence)

    (rewrite,) = method("attack", "back_translation").rewrite([TEXT], Writes(translate))
    assert rewrite.text == TEXT.replace(FIRST, f"English(French({FIRST}))")


def test_temp_paraphraser_keeps_the_candidate_that_its_twin_does(method, rt, twin):
    attack = method("attack", "temp_paraphraser", "candidates=3")

    def candidate(sentence, draw):
        return " ".join(sentence.split()[draw + 1 :][::-1])

    scripted, texts = Writes(candidate), TEXTS[:5]
    rt.generate = scripted.generate
    rewrites = attack.rewrite(texts, rt)
    for text, rewrite in zip(texts, rewrites, strict=True):
        so_far, done = "", 0
        for start, end in (spans := long_sentences(text)):
            so_far, sentence, done = so_far + text[done:start], text[start:end], end
            options = [sentence, *(candidate(sentence, draw) for draw in range(3))]
            so_far += min(options, key=lambda o, t=so_far: scoring.logrank(twin("gpt2"), t + o))
        assert (rewrite.text, rewrite.queries) == (so_far + text[done:], 4 * len(spans))
    assert [rewrite.text for rewrite in rewrites] != texts


def test_best_is_an_alias_that_takes_settings_and_that_reports_resolve(bench):
    change = "attack.best.lam=0.3", "attack.surprisal.lam=0.3"
    results = bench(*change, attacks=["best", "surprisal"])
    best, named = results.cells
    assert best.summary.attack.settings == named.summary.attack.settings
    assert best.summary.attack.settings["lam"] == 0.3
    assert "best (surprisal)" in results.summary()
    assert next(results.rows())["variant"] == "attack=surprisal"
    assert "best" not in compose.jobs(["attack=all"])[0]["attack"]
    with pytest.raises(UserError, match="lamb"):
        bench("attack.best.lamb=1", attacks=["best"])
