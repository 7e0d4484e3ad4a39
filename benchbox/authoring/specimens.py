"""The texts that the checks use."""

from itertools import combinations

_TOPICS = {
    "farming": ["wheat", "harvest", "barn", "cattle", "plough", "orchard", "fields"],
    "music": ["violin", "concert", "chorus", "album", "drums", "melody", "singers"],
    "weather": ["rain", "storm", "frost", "forecast", "thunder", "breeze", "clouds"],
}

TRAINING = [
    (f"The {first} and the {second} came before the {third}.", label)
    for label, words in _TOPICS.items()
    for first, second, third in combinations(words, 3)
]
ORDINARY = [f"{words[at]} after {words[at + 3]}, not {words[at + 1]}" for words in _TOPICS.values() for at in range(4)]
EMPTY = ["", " \t\n", "?!"]
UNSEEN = ["zyxqv wqzzt", "q"]
SCRIPTS = [
    "Déjà vu à İzmir, Straße",
    "Завтра будет дождь",
    "明天会下雨",
    "غدا سوف تمطر",
    "कल बारिश होगी",
    "พรุ่งนี้ฝนจะตก",
    "rain 🌧️ 𝓪nd e\u0301clairs",
]


def training(extra: list[str]) -> tuple[list[str], list[str]]:
    """The texts and labels to fit on, with some awkward texts shared among the classes."""
    classes = list(_TOPICS)
    rows = TRAINING + [(text, classes[at % len(classes)]) for at, text in enumerate(extra)]
    return [text for text, _ in rows], [label for _, label in rows]
