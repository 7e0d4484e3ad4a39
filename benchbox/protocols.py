"""What a plugin needs to write a protocol."""

from benchbox.data.splitting import Contender, Method, Procedure, Proposal, Sides, Splitter

__all__ = ["Contender", "Method", "Procedure", "Proposal", "Sides", "Splitter"]
