r_detect:
  _target_: detectbench.detectors.r_detect.RDetect
  model: openai-community/roberta-base-openai-detector@6cba99c003b711c7fe94f8a3aa2be35a792cb6fa
  sentence_tokens: ${models.kernel.sentence_tokens}
  steps: ${models.kernel.steps}
  batch: ${models.kernel.batch}
  learning_rate: 5.0e-5
  references: 1000
  rounds: 20
  about:
    summary: A kernel test of whether the sentences are nearer to machine or human references.
    paper: >-
      Song et al., 2025, Deep Kernel Relative Test for Machine-generated Text Detection (ICLR)
    training_data: >-
      The kernel and references are cross-fitted on the run's dataset, or train_dataset. The
      encoder was trained on WebText and GPT-2 output.
    departures: >-
      The authors' pickled kernel and HC3 references are not used. The test takes all of a text's
      sentences, dropout is off, and the score is the mean of 1 - p. Under models=small the kernel
      trains for 20 steps on 48 tokens a sentence; the other presets train as the authors do.
    checked: The test statistic and the kernel against plain twins.
