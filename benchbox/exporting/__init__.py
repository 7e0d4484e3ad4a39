"""From a row of the leaderboard to a pipeline that predicts."""
