best:
  about:
    alias: surprisal
    summary: The strongest attack that we have, by gated TPR on standard_dev. Today it is surprisal.
