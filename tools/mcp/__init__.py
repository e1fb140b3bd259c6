"""Tools from MCP servers. The SDK is loaded with `connection`, when a server is first needed."""
