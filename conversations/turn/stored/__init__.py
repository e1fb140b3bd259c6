"""The transactions that begin a stored turn, resume it and end it from outside."""
