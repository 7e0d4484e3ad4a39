"""One of AutoIntent's presets. Usage: with_autointent.py ROWS.csv ENCODER PRESET. Prints its test accuracy."""

import sys

import pandas as pd
from autointent import Dataset, Pipeline
from autointent.utils import load_preset

path, encoder, preset = sys.argv[1:]
rows = pd.read_csv(path, keep_default_na=False).rename(columns={"text": "utterance"})
rows["label"] = rows.label.factorize()[0]
train, test = (rows[rows.split == name][["utterance", "label"]] for name in ("train", "test"))

settings = load_preset(preset) | {"embedder_config": {"model_name": encoder}}
for node in settings["search_space"]:
    for module in node["search_space"]:
        if "classification_model_config" in module:
            module["classification_model_config"] = [{"model_name": encoder}]
pipeline = Pipeline.from_optimization_config(settings)
pipeline.fit(Dataset.from_dict({"train": train.to_dict("records")}), refit_after=True)
predicted = pipeline.predict(list(test.utterance))
print(sum(given == true for given, true in zip(predicted, test.label, strict=True)) / len(test))
