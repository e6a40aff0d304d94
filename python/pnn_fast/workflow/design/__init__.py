"""What to make next: from a specification and constraints to a few recipes."""
