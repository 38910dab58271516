chain:
  _target_: detectbench.attacks.chain.Chain
  attacks: [raidar_a, homoglyph]
  about:
    summary: Attacks in sequence.
    departures: None.
    checked: Against the attacks applied by hand.
