"""The admin's pages for tools, access and the call log. Importing a module registers its pages."""

from tools.admin.access import people
from tools.admin.calls import log_pages
from tools.admin.catalog import row_pages
from tools.admin.mcp import server_pages, tool_pages

__all__ = ["log_pages", "people", "row_pages", "server_pages", "tool_pages"]
