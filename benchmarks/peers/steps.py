"""The grid's steps, as a user would write them with pandas, NLTK and scikit-learn."""

import string

import pandas as pd
from nltk.stem import PorterStemmer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

MODELS = {"naive-bayes": MultinomialNB, "logreg": LogisticRegression, "svm": LinearSVC}
NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def read(preprocessor):
    frame = pd.read_csv("news.csv")
    if preprocessor == "porter":
        stem = PorterStemmer().stem
        plain = (text.encode("ascii", "ignore").decode().translate(NO_PUNCTUATION).lower() for text in frame.text)
        frame["text"] = [" ".join(map(stem, text.split())) for text in plain]
    return frame[frame.split == "train"], frame[frame.split == "test"]


def vectorise(train, test, longest):
    vectoriser = TfidfVectorizer(ngram_range=(1, longest))
    return vectoriser.fit_transform(train.text), vectoriser.transform(test.text)
