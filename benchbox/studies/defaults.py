"""What runs when a grid leaves an axis out."""

from benchbox.plugins.declarations import FeatureKind, TaskName

PREPROCESSOR = "raw"
FEATURISERS: dict[FeatureKind, str] = {"sparse": "tfidf", "text": "text", "sequence": "word2vec", "dense": "word2vec"}
MODELS: dict[TaskName, list[str]] = {
    "classify": ["majority", "naive-bayes", "logreg", "svm"],
    "recommend": ["cosine"],
    "cluster": ["kmeans"],
}
# What takes the place of a default featuriser, by its name, for text with no spaces between words.
UNSPACED_FEATURISERS = {
    "tfidf": "tfidf[analyzer=char_wb,ngram_range=(1,3),sublinear_tf=True]",
    "ngrams": "ngrams[views=(characters,)]",
}
FEW_SHOT_SEEDS = [0, 1, 2, 3, 4]

# With no axis at all, as (featuriser, models). The first needs no spaces, known language or download.
GRID = [
    ("ngrams", ["fast-svm"]),
    ("tfidf[ngram_range=(1,2),sublinear_tf=True]", ["svm", "naive-bayes[alpha=0.1]"]),
    ("text", ["majority"]),
]
