"""Tiny encoders with random weights, saved as their libraries save them."""

import pytest

from harness import FILLER, TOPICS, labelled_rows

WORDS = [*FILLER, *(word for words in TOPICS.values() for word in words), "query", ":", "a"]
WINDOW = 16


def save_bert(folder, seed=0):
    """Save a plain Hugging Face encoder, which says nothing about pooling."""
    import torch
    import transformers

    vocabulary = {token: number for number, token in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS])}
    transformers.BertTokenizer(vocab=vocabulary, model_max_length=WINDOW).save_pretrained(folder)
    config = transformers.BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=WINDOW,
        initializer_range=0.1,
    )
    torch.manual_seed(seed)
    transformers.BertModel(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def make_bert():
    pytest.importorskip("sentence_transformers")
    import torch

    torch.set_num_threads(1)  # With networks this small, more threads only wait for each other.
    return save_bert


@pytest.fixture(scope="session")
def bert(make_bert, tmp_path_factory):
    return make_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
def prompted(bert, tmp_path_factory):
    """A sentence-transformers model with a default prompt, pooling by maximum without it, and a projection."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer

    folder = str(tmp_path_factory.mktemp("prompted"))
    modules = [Transformer(bert), Pooling(32, "max", include_prompt=False), Dense(32, 8)]
    model = SentenceTransformer(modules=modules, prompts={"query": "query: "}, default_prompt_name="query")
    model.save(folder, create_model_card=False)
    return folder


@pytest.fixture(scope="session")
def static(bert, tmp_path_factory):
    """A sentence-transformers model that is only a table of word vectors."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer

    folder = str(tmp_path_factory.mktemp("static"))
    table = StaticEmbedding(Tokenizer.from_file(f"{bert}/tokenizer.json"), embedding_dim=16)
    SentenceTransformer(modules=[table]).save(folder, create_model_card=False)
    return folder


@pytest.fixture(scope="session")
def topics():
    """Texts, and the topic of each."""
    rows = labelled_rows(180)
    return [row["text"] for row in rows], [row["label"] for row in rows]
