"""Guarding a prompt's prefix from a test suite."""
