"""From a user's question to an answer: find the nodes, filter, shortlist and rerank."""
