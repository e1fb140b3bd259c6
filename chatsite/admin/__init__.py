"""The admin's pages for accounts. Importing a module registers its pages."""

from chatsite.admin import links, users

__all__ = ["links", "users"]
