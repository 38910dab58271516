"""Generation: one text, one token at a time, with transformers' own cache and logit filters."""

import inspect
import math

import numpy as np
import torch
import transformers as hf


def chat(lm, user, system=None, prefill=""):
    turns = [{"role": "system", "content": system}] * bool(system)
    turns.append({"role": "user", "content": user})
    text = lm.tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
    return lm.tokenizer(text + prefill, add_special_tokens=False).input_ids


class Branch:
    """A prompt and the tokens that follow it."""

    def __init__(self, lm, prompt):
        self.model, self.ids = lm.model, torch.tensor([prompt], device=lm.model.device)
        arguments = inspect.signature(self.model.forward).parameters
        self.name = "cache" if "cache" in arguments else "past_key_values"
        self.inputs, self.key = {"logits_to_keep": 1}, "input_ids"
        if self.model.config.is_encoder_decoder:
            self.inputs = {"encoder_outputs": self.model.get_encoder()(self.ids)}
            self.ids = self.ids.new_full((1, 1), self.model.config.decoder_start_token_id)
            self.key = "decoder_input_ids"
        self.unread = self.ids

    def logits(self):
        out = self.model(**{self.key: self.unread}, **self.inputs, use_cache=True)
        self.inputs[self.name] = getattr(out, self.name)
        return out.logits[:, -1].float()

    def append(self, token):
        self.unread = self.ids.new_full((1, 1), token)
        self.ids = torch.cat([self.ids, self.unread], 1)


def race(weights, noise):
    """A draw by two exponential races, over the lines of a square and then inside the winner."""
    side = math.ceil(math.sqrt(len(weights)))
    square = np.pad(weights, (0, side * side - len(weights))).reshape(side, side)
    clocks = noise.standard_exponential(2 * side)
    line = np.argmax(square.sum(1) / clocks[:side])
    return line * side + np.argmax(square[line] / clocks[side:])


def generate(
    lm, prompt, sampling, seed, contrast=None, steer=None, choose=None, stop=(), other=None
):
    """The new tokens. `steer(logits, contrast's logits, step)` and `choose` are optional.

    `other` is the model that reads the contrast prompt, if it is not `lm`.
    """
    branches = [Branch(m, ids) for m, ids in ((lm, prompt), (other or lm, contrast)) if ids]
    noise, tokens, stop = np.random.default_rng(seed), [], [lm.tokenizer.eos_token_id, *stop]
    while len(tokens) < sampling.max_new_tokens:
        both = [branch.logits() for branch in branches]
        z = steer(*both, len(tokens)) if contrast else both[0]
        if sampling.repetition_penalty != 1:
            z = hf.RepetitionPenaltyLogitsProcessor(sampling.repetition_penalty)(branches[0].ids, z)
        if len(tokens) < sampling.min_new_tokens:
            z[:, stop] = -math.inf
        if sampling.temperature == 0:
            token = z.argmax().item()
        else:
            z, among = z / sampling.temperature, np.arange(z.shape[1])
            if sampling.top_k:
                among = np.sort(z[0].topk(sampling.top_k).indices.cpu().numpy())
                z = hf.TopKLogitsWarper(sampling.top_k)(None, z)
            if sampling.top_p < 1:
                z = hf.TopPLogitsWarper(sampling.top_p)(None, z)
            p = z[0].softmax(0).cpu().numpy()[among]
            if choose:
                token = choose(tokens, [int(among[i]) for i in np.argsort(-p) if p[i] > 0])
            else:
                token = int(among[race(p, noise)])
        if token in stop:
            break
        tokens.append(token)
        for branch in branches:
            branch.append(token)
    return tokens


def copa(lm, attack, text, seed_of):
    """One try. Equations 3 and 4 are written in probabilities, as in the paper."""

    def steer(human, machine, step):
        if step and attack.contrast == "first_token":
            return human
        plausible = human.softmax(1) >= attack.alpha * human.softmax(1).max()
        return torch.where(plausible, (1 + attack.lam) * human - attack.lam * machine, -math.inf)

    human = chat(lm, f"{attack.human_prompt} {text}", attack.human_system)
    machine = chat(lm, f"{attack.machine_prompt} {text}", attack.machine_system)
    return generate(lm, human, attack.sampling, seed_of(human), attack.lam and machine, steer)


def raidar_a(lm, sampling, text, seed_of):
    prompt = chat(lm, f"Help me rephrase it in human style. {text}")
    return generate(lm, prompt, sampling, seed_of(prompt))


def adversarial_paraphrase(lm, attack, text, detector):
    def choose(tokens, candidates):
        decoded = (lm.tokenizer.decode([*tokens, t], skip_special_tokens=True) for t in candidates)
        return candidates[int(np.argmin([detector(option) for option in decoded]))]

    return generate(lm, chat(lm, text, attack.system, "<TAG> "), attack.sampling, 0, choose=choose)
