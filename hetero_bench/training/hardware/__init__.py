"""What a machine offers, what a training needs of it, and what only a GPU needs."""
