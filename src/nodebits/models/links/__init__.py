"""The recipe for codes that say which links are likely."""
