"""Seeded surveys and marketplaces, as logs with the truth attached."""

from crowdlab.simulate.exports import export
from crowdlab.simulate.marketplaces import Marketplace, marketplace
from crowdlab.simulate.occasions import histories
from crowdlab.simulate.surveys import Survey, survey

__all__ = ["Marketplace", "Survey", "export", "histories", "marketplace", "survey"]
