"""The case `commands`: all that users call, on two sizes of input, beside a peer or a floor."""
