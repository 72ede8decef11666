"""The book's style, and the few plots that several chapters share."""

from crowdlab.plot.sliders import slider
from crowdlab.plot.theme import COLOURS, literal, show, style
from crowdlab.plot.trails import evidence

__all__ = ["COLOURS", "evidence", "literal", "show", "slider", "style"]
