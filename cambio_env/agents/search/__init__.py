"""Looking ahead, in games that agree with what one seat has seen."""
