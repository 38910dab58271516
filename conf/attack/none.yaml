none:
  _target_: detectbench.attacks.none.NoAttack
  about:
    summary: No attack.
