from chatsite.models.cache import CacheEntry
from chatsite.models.directory import ClaimedGroup, Identity
from chatsite.models.links import Invitation, ResetLink

__all__ = ["CacheEntry", "ClaimedGroup", "Identity", "Invitation", "ResetLink"]
