"""Each attack, against outputs worked out by hand, a plain twin, or a scripted model."""

import re
import string
from dataclasses import dataclass, replace

import pytest
from rapidfuzz.distance import OSA

from detectbench import Rewrite, UserError
from detectbench.attacks import raft, redteam_substitution
from detectbench.attacks.chain import Chain, Recursive
from detectbench.attacks.perplexity_misspelling import misspellings
from detectbench.attacks.shared.edits import WORD, by_probability, substitutes
from detectbench.attacks.shared.replies import unwrap
from detectbench.attacks.typos import Typos
from detectbench.benchmark.runtime import Completion
from detectbench.benchmark.text import normalise

from helpers import pairs
from plain import scoring, writing
from tiny import TEXTS


@pytest.mark.parametrize(
    ("name", "change", "text", "expected"),
    [
        ("homoglyph", "rate=1", "Pace, 42", "\u0420\u0430\u0441\u0435, 42"),
        ("zero_width_space", "rate=1", "a b", "a\u200b \u200bb\u200b"),
        ("upper_lower", "rate=1", "Hello  wide,\nworld", "hello  Wide,\nWorld"),
        (
            "article_deletion",
            "rate=1",
            "The cat ate a pie, an egg, the theme",
            "The cat ate pie, egg, theme",
        ),
        ("insert_paragraphs", "rate=1", "Dr. Lee came. She left.", "Dr. Lee came. \n\nShe left."),
        ("alternative_spelling", "rate=1", "Color, CENTER, Colorado", "Colour, CENTRE, Colorado"),
        ("whitespace", "rate=1", "one", "one "),
        ("truncate", "keep=0.7", "1 2 3\n4  5 6 7 8 9 10", "1 2 3\n4  5 6 7"),
    ],
)
def test_edits_by_hand(method, rt, name, change, text, expected):
    assert method("attack", name, change).rewrite([text], rt) == [expected]


@pytest.mark.parametrize(
    ("name", "unit", "mark", "count"),
    [
        ("whitespace", "x ", " ", 100 + 20),
        ("upper_lower", "x ", "X", 5),
        ("article_deletion", "x the y ", "the", 50),
        ("insert_paragraphs", "Go on. ", "\n\n", 49),
        ("number", "123456789 ", "123456789", 50),
    ],
)
def test_edits_keep_to_raids_rates(method, rt, name, unit, mark, count):
    assert method("attack", name).rewrite([unit * 100], rt)[0].count(mark) == count


def test_number_changes_only_digits(method, rt):
    (found,) = method("attack", "number", "rate=1").rewrite(["In 1984, $1,234.56 was due."], rt)
    assert re.fullmatch(r"In \d{4}, \$\d,\d{3}\.\d\d was due\.", found)
    assert "1,234.56" not in found


def test_homoglyph_changes_raids_letters_or_those_that_are_named(method, rt):
    def changed(*settings):
        (new,) = method("attack", "homoglyph", *settings).rewrite([string.ascii_letters], rt)
        return "".join(a for a, b in zip(string.ascii_letters, new, strict=True) if a != b)

    assert changed() == "aceiopxyABCEHIKMNOPTXZ"
    assert changed("letters=sJ") == "sJ"
    with pytest.raises(UserError, match="letters must be some of"):
        changed("letters=ab")


def test_folding_undoes_every_homoglyph(method, rt):
    letters = "abcdefghijklmnopqrstuvwxyz ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    (found,) = method("attack", "homoglyph").rewrite([letters], rt)
    assert sum(not c.isascii() for c in found) >= 22
    assert normalise(found) == letters


def test_misspellings_go_to_the_most_probable_words(method, rt, twin, paths):
    lm, text = twin("gpt2"), TEXTS[0]
    spans = lm.tokenizer(text, return_offsets_mapping=True).offset_mapping[1:]
    logprobs = scoring.logprobs(lm, text).tolist()
    (ranked,) = by_probability(paths["gpt2"], [text], rt)
    values = [
        next(p for p, (start, end) in zip(logprobs, spans, strict=True) if start <= w.start() < end)
        for w in ranked
    ]
    assert values == sorted(values, reverse=True)
    wanted = [w[0] for w in ranked if w[0].lower() in misspellings()][: len(text.split()) // 5]
    (found,) = method("attack", "perplexity_misspelling").rewrite([text], rt)
    words = (re.findall(r"[\w']+", t) for t in (text, found))
    changed = [(a, b) for a, b in zip(*words, strict=True) if a != b]
    assert sorted(a for a, _ in changed) == sorted(wanted)
    assert all(b.lower() in misspellings()[a.lower()] for a, b in changed)


def test_synonym_takes_the_likeliest_guesses_that_fit(method, rt, monkeypatch):
    guesses = {
        "The ": [("big", 0.5), ("##s", 0.4), ("huge", 0.2), ("large", 0.3)],
        "The big ": [("cats", 0.9), ("hound", 0.001)],
        "The big dog ": [("shouts", 0.9), ("howled", 0.1)],
    }
    monkeypatch.setattr(rt, "fill_mask", lambda model, gaps, top: [guesses[b] for b, _ in gaps])
    for changes, expected in [
        (["min_cosine=-1"], "The large dog howled"),
        (["min_cosine=-1", "rate=0.25"], "The large dog barked"),
        (["min_cosine=1.1"], "The big dog barked"),
    ]:
        assert method("attack", "synonym", *changes).rewrite(["The big dog barked"], rt) == [
            expected
        ]


def test_substitutes_keep_the_case_and_the_inflection():
    assert substitutes("Walked", ["ran", "strolled", "walked", "set off"]) == ["Strolled"]


@pytest.mark.parametrize(
    "reply",
    [
        "Sure, here is the rewritten text:\n\nIt rained.",
        "Sure! I can rephrase that for you.\nIt rained.",
        'Here\'s a version in human style: "It rained."',
        "OUTPUT: It rained.",
        "**Rewritten text:** It rained.",
        "<think>They want a rewrite.</think>\nIt rained.",
        "Rephrase this. It rained.",
    ],
)
def test_a_wrapper_is_removed(reply):
    assert unwrap(reply, "Rain fell.", ["Rephrase this."]) == "It rained."


def test_what_the_source_has_too_is_no_wrapper():
    assert (
        unwrap("Here is the thing: rain.", "Here's the point: rain.") == "Here is the thing: rain."
    )
    assert unwrap("Of course it rained.", "Naturally, rain fell.") == "Of course it rained."


# Attacks of attacks


@dataclass(frozen=True)
class Append:
    mark: str

    def rewrite(self, texts, rt):
        rt.scratch.setdefault("seen", []).extend(texts)
        return [Rewrite(text + self.mark, tries=2, queries=3) for text in texts]


def test_a_chain_goes_in_order_and_adds_up_its_costs(rt):
    assert Chain([Append("1"), Append("2")]).rewrite(["a"], rt) == [Rewrite("a12", 4, 6)]


def test_recursion_takes_earlier_rounds_from_the_cache(rt):
    found = [Recursive(Append("+"), rounds).rewrite(["a"], rt)[0].text for rounds in (2, 3, 1)]
    assert found == ["a++", "a+++", "a+"]
    assert rt.scratch["seen"] == ["a", "a+", "a++"]


# Attacks that ask a model, with its replies scripted


@pytest.fixture
def script(rt, monkeypatch):
    """Has `answer(prompt)` reply in the model's place, and gives the list of prompts."""

    def install(answer):
        def generate(model, requests, sampling, **options):
            new = [
                r.prompt if isinstance(r.prompt, str) else r.prompt.turns[-1][1] for r in requests
            ]
            prompts.extend(new)
            return [Completion(answer(prompt), False) for prompt in new]

        prompts = []
        monkeypatch.setattr(rt, "generate", generate)
        return prompts

    return install


@dataclass(frozen=True)
class Likes:
    """A detector whose score falls with each use of one word."""

    word: str

    def score(self, texts, rt):
        rt.scratch["queries"] = rt.scratch.get("queries", 0) + len(texts)
        return [-1.0 - text.lower().count(self.word) for text in texts]


def test_dippers_windows_codes_and_context(method, rt, script):
    prompts = script(lambda prompt: f" out{len(prompt)} ")
    found = method("attack", "dipper").rewrite(["One.\nTwo go.  Three do. Four so.", "Only."], rt)
    assert prompts == [
        "lexical = 40, order = 40 <sent> One. Two go. Three do. </sent>",
        "lexical = 40, order = 40 <sent> Only. </sent>",
        "lexical = 40, order = 40 out62 <sent> Four so. </sent>",
    ]
    assert [r.text for r in found] == ["out62 out54", "out45"]


WORDS = " ".join(f"item{letter}" for letter in "abcdefghijklmnopqrst")


def propose(prompt):
    return "\n".join(f"{word}: bad, good, worse" for word in WORDS.split())


def test_proposals_are_read_as_models_write_them():
    reply = (
        "Sure:\n1. **Quick**: fast, quick; very rapid / a much longer phrase\n'dog':hound\nno colon"
    )
    found = redteam_substitution.parse(reply)
    assert (found["quick"], found["dog"]) == (["fast", "very rapid"], ["hound"])
    assert raft.listed_words("1. big\n2) huge, large\nThese should all work.") == [
        "big",
        "huge",
        "large",
    ]


def test_query_free_substitution_changes_a_fifth_of_the_words(method, rt, script):
    script(propose)
    (found,) = method("attack", "redteam_substitution").rewrite([WORDS], rt)
    changed = [b for a, b in zip(WORDS.split(), found.text.split(), strict=True) if a != b]
    assert 1 <= len(changed) <= 4
    assert set(changed) <= {"bad", "good", "worse"}
    assert found.queries == 0


def test_the_genetic_search_takes_what_the_target_likes(method, rt, script):
    script(propose)
    attack = replace(method("attack", "redteam_genetic"), target=Likes("good"))
    (found,) = attack.rewrite([WORDS], rt)
    assert {w for w in found.text.split() if not w.startswith("item")} == {"good"}
    assert found.text.count("good") >= 4
    assert found.queries == rt.scratch["queries"]


def test_raft_swaps_a_tenth_of_the_words_for_what_the_target_likes(method, rt, script):
    prompts = script(lambda prompt: "bad, good, worse")
    attack = replace(method("attack", "raft"), target=Likes("good"))
    (found,) = attack.rewrite([text := " ".join(["cat", "dog"] * 10)], rt)
    assert found.text.split().count("good") == 2
    assert found.queries == rt.scratch["queries"] == 1 + 2 * 3
    assert all(len(re.findall(r"\[(cat|dog)\]", prompt)) == 1 for prompt in prompts)
    script(lambda prompt: "bad")
    # Every swap of this text would raise its score, so none is made.
    assert replace(attack, target=Likes("cat")).rewrite([text := "cat " * 20], rt)[0].text == text


def test_the_prompt_search_keeps_the_style_that_evades(method, rt, script):
    def answer(prompt):
        if prompt.startswith("Write one paragraph"):
            return prompt.split()[-1]
        if prompt.startswith("Generate a variation"):
            return "Copy this style:"
        if "lucky match" in prompt:
            return "good good" if "Copy this style:" in prompt else "good"
        return "lucky match" if "match." in prompt else "dull"

    prompts = script(answer)
    attack = replace(method("attack", "redteam_prompt"), target=Likes("good"))
    (found,) = attack.rewrite(["The tested text."], rt)
    assert found.text == "good good"
    assert ["The tested text." in prompt for prompt in prompts].index(True) == len(prompts) - 1


def test_adversarial_paraphrase_gives_its_twins_text(method, rt, twin):
    attack, lm = method("attack", "adversarial_paraphrase", "target=roberta"), twin("instruct")
    attack = replace(attack, target=method("detector", "roberta"))
    guide = twin("roberta", "AutoModelForSequenceClassification")

    def detector(text):
        return scoring.classifier(guide, text) if text.strip() else float("inf")

    for text, found in zip(TEXTS[:3], attack.rewrite(TEXTS[:3], rt), strict=True):
        expected = writing.adversarial_paraphrase(lm, attack, text, detector)
        assert found.text == lm.tokenizer.decode(expected, skip_special_tokens=True).strip()
        assert 12 < found.queries <= 12 * 4


def test_a_target_that_needs_fitting_is_refused(method):
    with pytest.raises(UserError, match="needs no fitting"):
        method("attack", "raft", "target=shortcut")


def test_results_say_which_detector_an_attack_queried(bench):
    results = bench(attacks=["adversarial_paraphrase"], detectors=["logrank", "entropy"])
    queried, other = results.rows()
    assert (queried["queried_detector"], other["queried_detector"]) == (True, False)
    assert queried["queries"] > 12
    assert "†" in results.table()


def test_a_wrapped_attacks_queries_count_too(bench):
    cell = bench(
        "attack.chain.attacks=[number,raft]", attacks=["chain", "raft"], data=pairs(2)
    ).cells[0]
    assert (cell.name("attack"), cell.summary.queried) == ("chain", True)


def test_typos_are_single_slips_inside_a_share_of_the_longer_words(rt):
    for text, rewrite in zip(TEXTS[:20], Typos(0.5).rewrite(TEXTS[:20], rt), strict=True):
        before, after = (re.findall(r"[\w'’]+", each) for each in (text, rewrite))
        changed = [(a, b) for a, b in zip(before, after, strict=True) if a != b]
        assert len(changed) == sum(len(word) > 3 for word in WORD.findall(text)) // 2
        assert all(OSA.distance(a, b) == 1 and a[0] + a[-1] == b[0] + b[-1] for a, b in changed)
