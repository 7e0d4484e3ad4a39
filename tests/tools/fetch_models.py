"""Downloads the pretrained models that some tests use. No test downloads anything: without them, those are skipped."""

from benchbox_embed import minilm

for precision in "int8", "float32":
    minilm(precision).transform(["a word"])
