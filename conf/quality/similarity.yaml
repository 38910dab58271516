# A quicker gate that reads no claims. A rewrite must pass the threshold of similarity instead.
defaults: [embedding, _self_]
meaning: null
similarity_slack: 0
max_stretch_loss: 99
