"""What a model is trained towards: each loss with its link, its start and its interval."""
