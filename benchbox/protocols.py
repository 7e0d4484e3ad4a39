"""What a plugin needs to write a protocol."""

from benchbox.data.proposals import Proposal, Round, ScoredPipeline, Search
from benchbox.data.splitting import Method, Procedure, Sides, Splitter, without_refit

__all__ = ["Method", "Procedure", "Proposal", "Round", "ScoredPipeline", "Search", "Sides", "Splitter", "without_refit"]
