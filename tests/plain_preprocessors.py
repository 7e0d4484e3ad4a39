"""The preprocessors as one would first write them: whole texts, token by token, remembering nothing."""

import re
import string
import unicodedata

from lemminflect import getLemma
from nltk.stem import PorterStemmer
from nltk.tokenize import wordpunct_tokenize
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

import benchbox_text

stem = PorterStemmer().stem
minimal = benchbox_text.minimal()


def lemma(word, part_of_speech):
    return (getLemma(word, part_of_speech, lemmatize_oov=False) or [word])[0]


def is_letter(character):
    return unicodedata.category(character)[0] in "LM"


def is_word(token):
    return token.isalpha() or all(map(is_letter, token))


def letter_runs(text):
    if text.isascii():
        return re.findall("[A-Za-z]+", text)
    return "".join(each if is_letter(each) else " " for each in text).split()


def extreme(text):
    tokens = wordpunct_tokenize(minimal([text])[0].lower())
    kept = [token for token in tokens if is_word(token) and token not in ENGLISH_STOP_WORDS]
    return " ".join(lemma(stem(token), "NOUN") for token in kept)


def optimum(text):
    tokens = letter_runs(re.sub(r"(https?://|\bwww\.)\S*", "", minimal([text])[0].lower()))
    kept = [token for token in tokens if token not in ENGLISH_STOP_WORDS or token in ("no", "not", "nor")]
    return " ".join(word for token in kept if len(word := lemma(token, "NOUN")) > 1)


def porter(text):
    kept = re.sub(rf"[^\s\0-\x7f]|[{re.escape(string.punctuation)}]", "", text)
    return " ".join(stem(token) for token in kept.lower().split())


def verb_lemmas(text):
    tokens = letter_runs(re.sub(r"@\w+|\[[^\[\]]*\]|\([^()]*\)", " ", text).lower())
    return " ".join(lemma(token, "VERB") for token in tokens if token not in ENGLISH_STOP_WORDS)
