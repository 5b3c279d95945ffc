"""The recipe for codes that say which nodes are alike."""
