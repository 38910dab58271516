stored:
  _target_: detectbench.attacks.stored.Stored
  about:
    summary: The rewrites that came with your data, as a `paraphrased` column or as RAID's rows.
