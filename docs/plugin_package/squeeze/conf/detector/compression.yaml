compression:
  _target_: squeeze.Compression
  level: 6
  about:
    summary: How well the text compresses.
    training_data: None (zero-shot).
