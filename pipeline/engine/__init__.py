"""How a job's units of work are planned, run, committed and resumed."""
