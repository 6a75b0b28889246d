"""Errors, settings, safe files, the cache, parallel work and progress. Nothing here knows about speech."""
