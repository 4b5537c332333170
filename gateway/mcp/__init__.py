"""The caller's tools as a standard MCP server."""
