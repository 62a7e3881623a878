"""The `armsight` command of the light client, which has all of the source but only the client's dependencies."""

import sys


def main() -> None:
    """Run the command if its dependencies are there, as when the whole product was installed before."""
    try:
        from armsight import cli

        cli.main()
    except (ImportError, SyntaxError) as error:
        sys.exit(
            f"error: Only Armsight's light client is installed here, and this command needs more ({error}). "
            "Install the whole of Armsight in an environment of its own, with Python 3.11 or later: `pip install .`"
        )
