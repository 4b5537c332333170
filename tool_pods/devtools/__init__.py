"""For those who write tools: the linter and the scaffolds."""
