from benchopt import BaseSolver
from steps import MODELS


class Solver(BaseSolver):
    name = "classifier"
    parameters = {"model": list(MODELS)}  # noqa: RUF012

    def set_objective(self, train):
        self.train = train

    def run(self, _):
        self.fitted = MODELS[self.model]().fit(*self.train)

    def get_result(self):
        return {"model": self.fitted}
