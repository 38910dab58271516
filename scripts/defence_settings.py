"""Chooses the probe's settings for each tested dataset, from the other two alone.

    python scripts/defence_settings.py [OVERRIDE ...]

Each of the two is trained on and the other tested. The figure is the mean TPR, unattacked and under
CoPA, over FPRs up to 10%, which is steadier than the TPR at one FPR.
"""

import itertools
import sys
from dataclasses import replace

import numpy as np

from detectbench.benchmark.config.inputs import UserInputs
from detectbench.benchmark.metrics.rates import Sample, tpr_curve
from detectbench.benchmark.pipeline.outcome import Outcome
from detectbench.benchmark.pipeline.prepare import prepare
from detectbench.benchmark.pipeline.run import trials
from detectbench.benchmark.plugins import calls

GRID = {
    "layer": [6, 9],
    "penalty": [0.3, 3, 30],
    "weight": [0.25, 0.4, 0.55],
    "statistics": [2, 11],
}
FPRS = np.arange(1, 15) / 150

words = "dataset=[xsum,squad,longqa] attack=copa_published protocol=matched detector=probe"
inputs = UserInputs()
job = prepare(inputs.configs([*words.split(), *sys.argv[1:]])[0], inputs)
texts = {
    trial.name: np.array([text for _, text in trial.documents()], object).reshape(3, -1).tolist()
    for trial in trials(job, Outcome(), calls.bar)
}
figures = {}
for values in itertools.product(*GRID.values()):
    probe = replace(job.detectors[0].plugin, **dict(zip(GRID, values, strict=True)))
    for trained, (human, machine, rewrites) in texts.items():
        calls.step(probe.features, human + machine + rewrites, job.rt, calls.bar, trained)
    for trained, (human, machine, rewrites) in texts.items():
        fitted = probe.fit(human, machine + rewrites, job.rt)
        for tested in texts.keys() - {trained}:
            low, *highs = (np.array(fitted.score(each, job.rt)) for each in texts[tested])
            curves = [tpr_curve(Sample.of(low, high), FPRS) for high in highs]
            figures.setdefault(values, {})[trained, tested] = np.mean(curves)

for held_out in [*texts, None]:
    means = {
        v: np.mean([f for pair, f in by.items() if held_out not in pair])
        for v, by in figures.items()
    }
    best = max(means, key=means.get)
    print(held_out or "default", dict(zip(GRID, best, strict=True)), f"{100 * means[best]:.1f}")
