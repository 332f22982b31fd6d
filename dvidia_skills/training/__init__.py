"""A small action-chunking policy. Only its training needs PyTorch."""
