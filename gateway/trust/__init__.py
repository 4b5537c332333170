"""Which manifests are trusted."""
