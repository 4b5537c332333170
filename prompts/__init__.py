"""System prompts, kept as Markdown files."""
