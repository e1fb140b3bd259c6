"""MCP servers, and what each says of its tools."""
