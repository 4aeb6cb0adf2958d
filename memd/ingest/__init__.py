"""From agents' files to rows. Source plugins import `memd.ingest.source`."""
