"""Research corpora, each read as published, and the standard datasets that are drawn from them."""
