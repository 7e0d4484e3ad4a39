"""`fine-tune` beside the stock Trainer of transformers, and `embed` beside sentence-transformers, on all cores."""

import os

import numpy as np
import pytest
import torch
import transformers
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression

import benchbox_embed

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MOST_ROWS = int(os.environ.get("BENCHMARK_ROWS", 1_000_000))
"""Set it low to see that the benchmark works."""


def sides(corpus, dataset):
    """Give the training texts and labels, then those for testing."""
    texts, labels, splits = map(np.array, corpus(dataset, "text", "label", "split"))
    numbers = np.unique(labels, return_inverse=True)[1]
    order = np.random.default_rng(0).permutation(len(texts))
    train, test = (order[splits[order] == name][:MOST_ROWS] for name in ("train", "test"))
    return texts[train].tolist(), numbers[train], texts[test].tolist(), numbers[test]


def with_the_trainer(texts, labels, unseen, folder):
    """The recipe of the library's guide to text classification, with three epochs at its default rate of 5e-5."""
    transformers.set_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(ENCODER)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(ENCODER, num_labels=int(labels.max()) + 1)
    settings = transformers.TrainingArguments(
        folder,
        per_device_train_batch_size=16,
        per_device_eval_batch_size=16,
        weight_decay=0.01,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
        dataloader_pin_memory=torch.cuda.is_available(),
    )
    rows = [
        {**tokenizer(text, truncation=True), "label": int(label)} for text, label in zip(texts, labels, strict=True)
    ]
    trainer = transformers.Trainer(model, settings, train_dataset=rows, processing_class=tokenizer)
    trainer.train()
    return trainer.predict([tokenizer(text, truncation=True) for text in unseen]).predictions.argmax(axis=1)


@pytest.mark.parametrize("side", ["Trainer", "benchbox"])
@pytest.mark.parametrize("dataset", ["trec6", "banking77"])
def test_fine_tuning(race, corpus, benchmark, tmp_path, dataset, side):
    texts, labels, unseen, true = sides(corpus, dataset)

    def accuracy():
        if side == "Trainer":
            return (with_the_trainer(texts, labels, unseen, tmp_path) == true).mean()
        return benchbox_embed.fine_tune(ENCODER).fit(texts, labels).score(unseen, true)

    def reaches(theirs, ours):
        return ours >= theirs - np.sqrt(theirs * (1 - theirs) / len(true))  # One standard error.

    benchmark.extra_info["accuracy"] = race(f"fine-tune MiniLM on {dataset}", side, accuracy, agree=reaches, rounds=1)
    print(f"{dataset}, {side}: accuracy {benchmark.extra_info['accuracy']:.4f}")


@pytest.mark.parametrize("dataset", ["banking77", "sst5"])
def test_embedding(race, corpus, encode, dataset):
    side, function = encode
    texts, labels, unseen, true = sides(corpus, dataset)

    def accuracy(vectors):
        classifier = LogisticRegression(C=10, max_iter=1000).fit(vectors[: len(texts)], labels)
        return classifier.score(vectors[len(texts) :], true)

    def agree(theirs, ours):
        return (theirs * ours).sum(axis=1).min() > 0.999 and abs(accuracy(theirs) - accuracy(ours)) <= 0.005

    race(f"embed {dataset} with MiniLM", side, lambda: function(texts + unseen), agree=agree)


@pytest.fixture(params=["sentence-transformers", "benchbox"])
def encode(request):
    """A side's name, and its function from texts to vectors, with the model already loaded."""
    function = (
        benchbox_embed.embed(ENCODER).transform if request.param == "benchbox" else SentenceTransformer(ENCODER).encode
    )
    function(["a word"])
    return request.param, function
