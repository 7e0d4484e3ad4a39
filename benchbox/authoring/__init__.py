"""Help for plugin authors: a package to start from, and checks that it keeps the contract."""
