"""Who may use which tool: the panel on a user's, group's or tool's page, and the matrix."""
