from pathlib import Path

import pytest

import benchbox
from benchbox.registry.discovery import Registry
from benchbox.testing import assert_conforms, check
from packages import install, put_on_path

FAULTY = Path(__file__).with_name("faulty.py")
SHAPE, REPEATS, EMPTY, SCRIPT, EXPORT = (
    "shape",
    "repeatability",
    "empty and unseen text",
    "any script",
    "survives export",
)
FAILURES = {
    "preprocessor drops": {SHAPE},
    "preprocessor tokens": {SHAPE},
    "preprocessor batchwise": {SHAPE},
    "preprocessor first-word": {EMPTY},
    "preprocessor latin": {SCRIPT},
    "featuriser not-sparse": {SHAPE},
    "featuriser widens": {SHAPE},
    "featuriser divides": {EMPTY},
    "featuriser hashes": {REPEATS, EXPORT},
    "model Short on text": {SHAPE},
    "model Numbers on text": {SHAPE},
    "model Improbable on text": {SHAPE},
    "model Unseeded on text": {REPEATS},
    "model AsciiTraining on text": {SCRIPT},
    "model DiesOnLoading on text": {EXPORT},
    "model Locked on text": {EXPORT},
    "model Forgetful on text": {EXPORT},
    "model OneCluster on text": {SHAPE},
    "model Lost on text": {SHAPE},
    "dataset a-list": {SHAPE},
    "dataset no-text": {SHAPE},
    "dataset drifts": {REPEATS},
    "metric an-array": {SHAPE},
    "metric upside-down": {SHAPE},
    "metric needs-every-label": {EMPTY, SCRIPT},
    "study gone": {SHAPE},
}
# Wrappers have no default, and networks are made small. Everything else is checked as it comes.
SETTINGS = {
    "search": "[model=svm[C=[0.1,1]],folds=2]",
    "diverse": "[model=cosine]",
    "hybrid": "[keywords=tfidf,meaning=tiny-lsa]",
    "blend": "[model=(svm,logreg)]",
    "prior-corrected": "[model=svm]",
    "pipeline": "[featuriser=tfidf,model=svm]",
    "union": "[featuriser=(tfidf,counts)]",
    "keras-linear": "[epochs=1]",
    **dict.fromkeys(["dense-net", "rnn", "gru", "lstm", "birnn", "bigru", "bilstm"], "[units=4,epochs=1]"),
}
NEED_A_DOWNLOAD = {"minilm", "best"}
CHECKED_ON_STAND_INS = {"embed", "fine-tune", "llm"}  # In tests/pretrained and tests/llm.
NEED_A_RUN = {"exported", "imported", "stacked-blend"}
LSA = """
    import benchbox

    def lsa():
        from sklearn import decomposition, feature_extraction, pipeline
        return pipeline.make_pipeline(feature_extraction.text.TfidfVectorizer(), decomposition.TruncatedSVD(8))

    @benchbox.hookimpl
    def benchbox_featurisers():
        return [benchbox.Featuriser("tiny-lsa", lsa, produces="dense")]
"""


def test_each_fault_fails_its_own_check_and_no_other():
    failed = {}
    for finding in check(str(FAULTY)):
        if finding.status == "failed":
            failed.setdefault(finding.subject, set()).add(finding.check)
    assert failed == FAILURES


def test_every_built_in_passes(project, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    offers = [offer for offer in Registry.discover().offers.values() if offer.source == "benchbox-text"]
    names = [offer.declaration.name for offer in offers if offer.declaration.kind not in ("defaults", "command")]
    names = [name for name in names if name not in CHECKED_ON_STAND_INS | NEED_A_RUN]
    lsa = project.write("lsa_plugin.py", LSA)
    lines = project("plugin", "check", *(name + SETTINGS.get(name, "") for name in names), "--plugin", lsa).stdout
    rows = [line.split() for line in lines.splitlines()[1:-2]]
    assert {row[1].partition("[")[0] for row in rows} == set(names)
    assert all(row[0] == "dataset" or row[1] in NEED_A_DOWNLOAD for row in rows if row[-1] != "ok"), lines
    assert ["dataset", "sample", "repeatability", "ok"] in rows


def test_a_failure_is_status_1_or_an_assertion(project):
    assert "IndexError" in project("plugin", "check", "first-word", "--plugin", FAULTY, status=1).stdout
    with pytest.raises(AssertionError, match="drops, shape: The preprocessor drops returned 11 texts for 12"):
        assert_conforms("drops", plugins=[FAULTY])


def test_a_distribution_that_does_not_load_fails(project, monkeypatch):
    put_on_path(monkeypatch, install(project.folder / "site", "acme-broken", "raise RuntimeError('boom')"))
    assert "RuntimeError: boom" in project("plugin", "check", "Acme_Broken", status=1).stdout


@pytest.mark.parametrize(
    ("names", "message"),
    [([], "Say what"), (["svn"], "Did you mean 'svm'"), (["bbc"], "Nothing could"), (["search"], "needs a value")],
)
def test_checking_nothing_is_not_a_pass(names, message):
    with pytest.raises(benchbox.BenchboxError, match=message):
        check(*names)


def test_a_model_whose_state_leaves_out_what_it_learnt_does_not_survive_export(monkeypatch):
    monkeypatch.setattr("benchbox_baselines.guessing.Majority.get_state", lambda self: self.get_params())
    assert {finding.check for finding in check("majority") if finding.status == "failed"} == {EXPORT}
