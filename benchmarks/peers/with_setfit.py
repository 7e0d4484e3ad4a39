"""SetFit with its default settings. Usage: with_setfit.py ROWS.csv ENCODER. Prints its accuracy on the test rows."""

import sys

import pandas as pd
from setfit import SetFitModel, Trainer, TrainingArguments

from datasets import Dataset

rows = pd.read_csv(sys.argv[1], keep_default_na=False)
rows["label"] = rows.label.factorize()[0]
train, test = (rows[rows.split == name][["text", "label"]] for name in ("train", "test"))

model = SetFitModel.from_pretrained(sys.argv[2])
arguments = TrainingArguments(report_to="none", save_strategy="no", show_progress_bar=False)
Trainer(model, arguments, train_dataset=Dataset.from_pandas(train, preserve_index=False)).train()
print((model.predict(list(test.text), as_numpy=True) == test.label).mean())
