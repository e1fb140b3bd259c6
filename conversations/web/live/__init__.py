"""A chat's socket: what the browser asks over it, and the frames that it gets."""
