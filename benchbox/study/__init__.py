"""From a study file, or flags, to the cells that will run."""
