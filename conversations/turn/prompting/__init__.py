"""What the model is given to read, and how that is fitted to its context."""
