"""A first spec for a file, with the reason for each guess."""

from timecut.drafting.draft import draft_spec

__all__ = ["draft_spec"]
