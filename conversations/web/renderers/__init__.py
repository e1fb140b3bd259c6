"""Each module here draws one shape of result on its card. See `results.Renderer`."""
