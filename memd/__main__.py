"""`python -m memd` is the `memd` command."""

from memd.cli.main import main

raise SystemExit(main())
