"""Stands for a schema migration, which must succeed before new pods start."""

import argparse

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--to", type=int, required=True)
    print("the schema is at version", parser.parse_args().to)
