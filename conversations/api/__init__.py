"""Callboard as a server of OpenAI's Chat Completions protocol."""
