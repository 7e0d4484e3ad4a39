"""A careful loop: it cleans and vectorises once for all the models."""

from steps import MODELS, read, vectorise

for preprocessor in "raw", "porter":
    train, test = read(preprocessor)
    for longest in 1, 2:
        train_features, test_features = vectorise(train, test, longest)
        for model in MODELS.values():
            print(model().fit(train_features, train.label).score(test_features, test.label))
