"""Which rows make the sample and its groups, and which were lost."""
