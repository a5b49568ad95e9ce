"""Events in a run: closures and other changes, and what travellers do about them."""
