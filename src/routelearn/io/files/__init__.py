"""Files as such: finding them, telling their kind, and turning them into text."""
