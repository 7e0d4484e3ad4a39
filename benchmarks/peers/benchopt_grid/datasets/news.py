from benchopt import BaseDataset
from steps import read, vectorise


class Dataset(BaseDataset):
    name = "news"
    parameters = {"preprocessor": ["raw", "porter"], "longest": [1, 2]}  # noqa: RUF012

    def get_data(self):
        train, test = read(self.preprocessor)
        train_features, test_features = vectorise(train, test, self.longest)
        return {"train": (train_features, train.label), "test": (test_features, test.label)}
