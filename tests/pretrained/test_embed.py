import json
import pickle
import random
from pathlib import Path

import numpy as np
import pytest

import benchbox
from benchbox.pipeline.state import StateReader, StateWriter
from benchbox.registry.discovery import Registry
from benchbox_embed import embed
from harness import FILLER

DRAW = random.Random(0)
TEXTS = [" ".join(DRAW.choices(FILLER, k=DRAW.randint(1, 12))) for _ in range(40)]


@pytest.mark.parametrize("kind", ["bert", "prompted", "static"])
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-5), ("bfloat16", 0.02)])
def test_it_gives_the_vectors_of_sentence_transformers(request, kind, precision, tolerance):
    from sentence_transformers import SentenceTransformer

    folder = request.getfixturevalue(kind)
    texts = [*TEXTS, "https://example.org/photo.jpg"]
    expected = SentenceTransformer(folder).encode(texts, normalize_embeddings=True)
    np.testing.assert_allclose(embed(folder, precision=precision).transform(texts), expected, atol=tolerance)


def test_a_vector_does_not_depend_on_the_other_texts(bert):
    featuriser = embed(bert)
    alone = np.concatenate([featuriser.transform([text]) for text in TEXTS])
    np.testing.assert_allclose(featuriser.transform(TEXTS), alone, atol=0.005)


def test_a_prompt_replaces_the_models_own(bert, prompted):
    np.testing.assert_allclose(embed(bert, prompt="query: ").transform(["big"]), embed(bert).transform(["query: big"]))
    assert not np.allclose(embed(prompted, prompt="").transform(["big"]), embed(prompted).transform(["big"]), atol=0.01)


def test_a_long_text_is_the_mean_of_its_windows_unless_it_is_cut(bert):
    start, end = " ".join(["big"] * 14), "goal match"  # A window holds 14 words and two marks.
    whole = embed(bert, normalise=False, precision="float32")
    first, second, both = whole.transform([start, end, f"{start} {end}"])
    np.testing.assert_allclose(both, (14 * first + 2 * second) / 16, atol=1e-5)
    cut = embed(bert, max_tokens=14, normalise=False, precision="float32")
    np.testing.assert_allclose(cut.transform([f"{start} {end}"])[0], first, atol=1e-5)


def test_blank_and_broken_texts(bert):
    featuriser = embed(bert)
    assert np.linalg.norm(featuriser.transform(["", " \n", "big \ud83d", "\0"]), axis=1) == pytest.approx([0, 0, 1, 1])
    assert featuriser.transform([]).shape == (0, 32)


def test_its_pickle_refuses_a_folder_that_has_changed(make_bert, tmp_path):
    featuriser = embed(make_bert(tmp_path))
    vectors, pickled = featuriser.transform(TEXTS), pickle.dumps(featuriser)
    assert len(pickled) < 1000
    np.testing.assert_array_equal(pickle.loads(pickled).transform(TEXTS), vectors)
    make_bert(tmp_path, seed=1)
    with pytest.raises(benchbox.BenchboxError, match="has changed"):
        pickle.loads(pickled).transform(TEXTS)


@pytest.mark.parametrize("file", ["config.json", "modules.json"])
def test_a_models_own_code_runs_only_when_trusted(make_bert, tmp_path, monkeypatch, file):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    monkeypatch.syspath_prepend(tmp_path / "modules")
    folder, mark = Path(make_bert(tmp_path / f"own_{Path(file).stem}")), tmp_path / "ran"
    (folder / "own.py").write_text(
        "from sentence_transformers.sentence_transformer.modules import Pooling\n"
        "from transformers import BertConfig, BertModel\n"
        f"open({str(mark)!r}, 'w').close()\n"
        "class Config(BertConfig): model_type = 'own'\n"
        "class Model(BertModel): config_class = Config\n"
        "class Mean(Pooling): pass\n"
    )
    if file == "config.json":
        own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
        (folder / file).write_text(json.dumps(json.loads((folder / file).read_text()) | own))
    else:
        embed(str(folder)).load().save(folder)
        modules = json.loads((folder / file).read_text())
        (folder / file).write_text(json.dumps([modules[0], modules[1] | {"type": "own.Mean"}]))
    with pytest.raises(benchbox.BenchboxError, match="add trust_remote_code=True"):
        embed(str(folder)).transform(["big"])
    assert not mark.exists()
    assert embed(str(folder), trust_remote_code=True).transform(["big"]).shape == (1, 32)
    assert mark.exists()

    writer = StateWriter(Registry.discover())
    saved = writer.write(tmp_path / "saved", embed(str(folder), trust_remote_code=True))
    assert StateReader(writer.registry, allow_pickle=True).read(tmp_path, saved).transform(["big"]).shape == (1, 32)
    with pytest.raises(benchbox.BenchboxError, match="is pickled"):
        StateReader(writer.registry, allow_pickle=False).read(tmp_path, saved)


def test_what_is_no_encoder_is_named(make_bert, tmp_path):
    with pytest.raises(benchbox.BenchboxError, match="There is no folder"):
        embed(str(tmp_path / "absent"))
    with pytest.raises(benchbox.BenchboxError, match="not an encoder's folder"):
        embed(str(tmp_path))
    with pytest.raises(benchbox.BenchboxError, match="has no revision"):
        embed(make_bert(tmp_path), revision="v2")
    (tmp_path / "model.safetensors").write_bytes(b"version https://git-lfs.github.com/spec/v1")
    with pytest.raises(benchbox.BenchboxError, match="cannot be loaded as an encoder"):
        embed(str(tmp_path)).transform(["big"])


def test_a_folder_without_its_tokenizer_is_refused(make_bert, tmp_path):
    make_bert(tmp_path)
    for file in tmp_path.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(benchbox.BenchboxError, match="tokenizer"):
        embed(str(tmp_path)).transform(["big"])


def test_missing_weights_are_refused_unless_they_are_unused(make_bert, bert, tmp_path):
    from safetensors.torch import load_file, save_file

    file = f"{make_bert(tmp_path)}/model.safetensors"
    save_file({name: weights for name, weights in load_file(file).items() if "pooler" not in name}, file)
    np.testing.assert_array_equal(embed(str(tmp_path)).transform(TEXTS), embed(bert).transform(TEXTS))
    save_file({name: weights for name, weights in load_file(file).items() if "1.intermediate" not in name}, file)
    with pytest.raises(benchbox.BenchboxError, match="lacks weights"):
        embed(str(tmp_path)).transform(TEXTS)
