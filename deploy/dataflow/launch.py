"""What Dataflow's launcher runs for the Flex Template. It builds the job, and must not wait."""

import argparse
import os
import sys

from crawlmill.errors import JobFailed, UserError
from pipeline.curate import submit
from pipeline.recipe_files import load_recipe
from pipeline.runners import Runner


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--inputs", required=True, type=str.split)
    parser.add_argument("--out", required=True)
    parser.add_argument("--recipe", default="default")
    parser.add_argument("--settings", default="")
    parser.add_argument("--against", default=[], type=str.split)
    parser.add_argument("--first", type=int)
    parser.add_argument("--runner", help="The launcher adds this.")
    own, flags = parser.parse_known_args()
    if image := os.environ.get("CRAWLMILL_IMAGE"):
        flags.insert(0, f"--sdk_container_image={image}")
    try:
        recipe = load_recipe(own.recipe, [s.strip() for s in own.settings.split(";") if s.strip()])
        runner = Runner("dataflow", beam_options=tuple(flags), show_progress=True)
        submit(own.inputs, own.out, recipe, runner, own.against, first=own.first)
    except (UserError, JobFailed) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UserError) else 1)


if __name__ == "__main__":
    main()
