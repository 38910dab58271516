none:
  _target_: detectbench.attacks.none.NoAttack
  about:
    identity: true
    summary: No attack.
