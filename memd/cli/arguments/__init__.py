"""The commands, their options and their help, declared for argparse. Each module holds one group of commands."""
