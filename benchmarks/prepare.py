"""Builds the benchmarks' input from the published files of public data sets. It downloads nothing.

    python benchmarks/prepare.py SET PUBLISHED --out DATA

PUBLISHED is the folder into which you fetched the sets, as benchmarks/README.md shows. The rows are the ones that
were measured, which benchmarks/data/measured lists. Nothing in DATA is overwritten.
"""

import argparse
import sys
from pathlib import Path

from published import claims, financebench, web_pages, wikipedia
from published.files import BadInput, Output

SETS = {
    "wikipedia": wikipedia.build,
    "wice": claims.wice,
    "factcheck": claims.factcheck,
    "filings": financebench.build,
    "html": web_pages.build,
}


def write(output: Output, folder: Path) -> None:
    if taken := [name for name in output if (folder / name).exists()]:
        raise BadInput(f"{folder / taken[0]} already exists. Choose another folder with --out.")
    for name, data in output.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", choices=SETS)
    parser.add_argument("published", type=Path)
    parser.add_argument("--out", type=Path, required=True, metavar="DATA")
    parser.add_argument("--ids", type=Path, default=Path(__file__).parent / "data/measured", help="other lists of rows")
    options = parser.parse_args()
    try:
        output = SETS[options.set](options.published, options.ids)
        write(output, options.out)
    except (BadInput, OSError) as error:
        sys.exit(f"error: {error}")
    print(f"Wrote {len(output)} file(s) under {options.out}.")


if __name__ == "__main__":
    main()
