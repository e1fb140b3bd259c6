"""Importing this puts Twisted on the server's loop. It must come before Daphne is imported."""

from twisted.internet import asyncioreactor

from chatsite.event_loop import new_loop

loop = new_loop()
asyncioreactor.install(loop)  # type: ignore[no-untyped-call]
