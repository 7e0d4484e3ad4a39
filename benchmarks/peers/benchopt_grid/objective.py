from benchopt import BaseObjective


class Objective(BaseObjective):
    name = "accuracy"
    sampling_strategy = "run_once"

    def set_data(self, train, test):
        self.train, self.test = train, test

    def get_objective(self):
        return {"train": self.train}

    def evaluate_result(self, model):
        return {"accuracy": model.score(*self.test)}
