"""The ten lines that a user would write. `script.py FILE [unspaced]` fits once and prints the test labels."""

import sys

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC


def script(unspaced=False):
    sizes = (1, 4) if unspaced else (2, 5)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=sizes, min_df=2, sublinear_tf=True)
    words = TfidfVectorizer(token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    return make_pipeline(make_union(characters, words), LinearSVC(C=0.3, class_weight="balanced"))


if __name__ == "__main__":
    rows = pd.read_csv(sys.argv[1], dtype=str, keep_default_na=False)
    train, test = rows[rows["split"] != "test"], rows[rows["split"] == "test"]
    print(*script("unspaced" in sys.argv).fit(train["text"], train["label"]).predict(test["text"]), sep="\n")
