"""What a plugin needs to write a protocol."""

from benchbox.data.splitting import Method, Procedure, Proposal, ScoredPipeline, Sides, Splitter

__all__ = ["Method", "Procedure", "Proposal", "ScoredPipeline", "Sides", "Splitter"]
