def flow(text: str) -> str:
    """Collapses white space as a browser does, and turns the marks into what they stand for.

    Those around formulas stay.
    """
