"""The slow steps are kept on disk, as benchopt's own cache covers only the solvers."""

from benchopt import BaseDataset
from joblib import Memory
from steps import read, vectorise

memory = Memory("benchopt_grid/__cache__/features", verbose=0)


@memory.cache
def features(preprocessor, longest):
    train, test = memory.cache(read)(preprocessor)
    train_features, test_features = vectorise(train, test, longest)
    return {"train": (train_features, train.label.to_numpy(str)), "test": (test_features, test.label.to_numpy(str))}


class Dataset(BaseDataset):
    name = "news"
    parameters = {"preprocessor": ["raw", "porter"], "longest": [1, 2]}  # noqa: RUF012

    def get_data(self):
        return features(self.preprocessor, self.longest)
