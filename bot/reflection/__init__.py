"""What reflection keeps and decides: pure functions of the record and a clock."""
