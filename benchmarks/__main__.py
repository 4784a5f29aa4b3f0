"""Measure speed and memory, and print the tables of the book's page. It needs Linux."""

import argparse
import importlib
import os

from threadpoolctl import threadpool_limits

from huq_utils.experiments.runner.provenance import describe_environment

BENCHMARKS = [
    "traffic",
    "promises",
    "routes",
    "commands",
    "estimators",
    "scaling",
    "bias_report",
    "prediction",
    "int8_cost",
    "install_size",
    "second_opinion",
    "triage_memory",
    "fine_tuning",
]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"some of: {', '.join(BENCHMARKS)}")
    parser.add_argument("--threads", type=int, default=1, help="for every contender (default: 1)")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"no benchmark named {', '.join(unknown)}; there are {', '.join(BENCHMARKS)}")
    os.environ |= {"OMP_NUM_THREADS": str(options.threads), "TRANSFORMERS_VERBOSITY": "error"}
    print(describe_environment(), f"threads: {options.threads}")
    for name in options.names or BENCHMARKS:
        module = importlib.import_module(f"benchmarks.{name}")
        print(
            f"\n{name} (load average {os.getloadavg()[0]:.1f})\n\n| {' | '.join(module.HEADER)} |"
        )
        print("|---" * len(module.HEADER) + "|")
        with threadpool_limits(options.threads):
            for row in module.measure():
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
