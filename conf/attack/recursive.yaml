recursive:
  _target_: detectbench.attacks.chain.Recursive
  attack: raidar_a # Any attack's name.
  rounds: 2
  about:
    summary: Any attack, repeated on its own output. Earlier rounds come from the cache.
    paper: Sadasivan et al., 2023, arXiv:2303.11156
    departures: >-
      Every round is the same attack. The authors run Dipper five times, with the last round's
      input as context and order diversity only in the last. Quality is judged against the
      original.
    checked: Against the attack applied by hand, and that earlier rounds are not run again.
