"""Sentences, plots and pages. This part alone knows how a face spells an option."""
