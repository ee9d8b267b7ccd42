"""Prints docs/reference.md, which follows from the recipe's schema."""

import inspect
import json

from pipeline.recipe import Recipe

HEAD = """\
# Recipe reference

Generated from the schema by `make docs`. [recipes.md](recipes.md) says how to write a recipe. Every
stage also has `enabled`, which is true unless it is listed here.
"""


def reference() -> str:
    recipe, lines = Recipe(), [HEAD]
    for name, values in recipe.as_json().items():
        section = type(getattr(recipe, name))
        lines += [f"## {name}\n", f"{inspect.getdoc(section)}\n"]
        rows = [
            f"| `{key}` | `{json.dumps(value)}` | {section.model_fields[key].description} |"
            for key, value in values.items()
            if (key, value) != ("enabled", True)
        ]
        if rows:
            lines += ["| setting | default | meaning |", "| --- | --- | --- |", *rows, ""]
    return "\n".join(lines)


if __name__ == "__main__":
    print(reference(), end="")
