"""What each role asks of its column: the outcome, the predictors, contexts, a panel, a survey and copies."""
