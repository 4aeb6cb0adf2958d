"""Declare the commands that run the daemon, say what it reads, and look after its data.

A *source* is a folder or S3 prefix that transcripts are read from. The second argument of `add` names the function that
runs the command, as "module.function" within `memd.cli`.
"""

from argparse import SUPPRESS, ArgumentParser

from memd.cli.arguments.common import Commands, Handler, complete_with_folders


def add_commands(commands: Commands) -> None:
    """Add the commands for sources, for the daemon's process, and for maintenance."""
    _add_source_commands(commands)
    _add_process_commands(commands)
    _add_maintenance_commands(commands)


def _add_source_commands(commands: Commands) -> None:
    commands.add("sources", "sources.list_sources", "list the folders that are searched for sessions")

    parser = commands.add("watch", "sources.watch", "also read the sessions in or under a folder, or an s3:// prefix")
    _add_folder(parser)
    parser.add_argument("--actor", help="whose words its prompts are, if not yours; also of what was read before")
    parser.add_argument("--profile", help="for S3: the AWS profile, if not the daemon's own credentials")
    parser.add_argument("--endpoint", metavar="URL", help="for S3: the server, if not AWS")
    parser.add_argument("--region", help="for S3: the bucket's region")
    _add_folder(commands.add("unwatch", "sources.unwatch", "stop reading a folder, and keep its history"))


def _add_process_commands(commands: Commands) -> None:
    commands.add("status", "status.show_status", "show counts, pending work and problems")
    commands.add("start", "daemon.start", "start the daemon, as any command that needs it does", json=False)
    commands.add("stop", "daemon.stop", "stop the daemon, and wait until it is gone", json=False)

    parser = commands.add("daemon", "daemon.run", "run the daemon in the foreground", json=False)
    parser.epilog = "It exits 0 on SIGTERM."
    # memd passes these to itself, when it starts the daemon in the background or as a login service, or sleeps.
    parser.add_argument("--asleep", type=int, help=SUPPRESS)
    parser.add_argument("--detach", action="store_true", help=SUPPRESS)
    parser.add_argument("--detached", action="store_true", help=SUPPRESS)
    as_service = Handler("service.run_daemon")
    parser.add_argument("--service", dest="run", action="store_const", const=as_service, help=SUPPRESS)

    parser = commands.add("serve", "daemon.serve", "run a daemon for agents on other machines", json=False)
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, default=7433, metavar="N", help="the port (default: 7433)")
    parser.add_argument("--tls-cert", metavar="FILE", help="serve HTTPS with this PEM certificate chain")
    parser.add_argument("--tls-key", metavar="FILE", help="its private key")
    parser.add_argument("--behind-proxy", action="store_true", help="serve plain HTTP to a proxy that ends TLS")

    actions = commands.add_with_actions("service", "start the daemon at each login")
    actions.add("install", "service.install", "add a systemd unit or a launchd agent", json=False)
    actions.add("uninstall", "service.uninstall", "remove it, and stop the daemon", json=False)


def _add_maintenance_commands(commands: Commands) -> None:
    parser = commands.add("reindex", "status.reindex", "read every file again, and rebuild the keyword index")
    parser.epilog = "Searches go on meanwhile, and no history is lost."
    parser.add_argument("--embeddings", action="store_true", help="also make every vector again")
    commands.add("doctor", "doctor.run", "check everything, change nothing, and name each fix")

    parser = commands.add("backup", "backup.backup", "make a consistent copy of all that is stored")
    parser.add_argument("file", nargs="?", metavar="FILE", help="a new file or a folder; by default, in memd's own")

    parser = commands.add("restore", "backup.restore", "bring back a backup, less what has been forgotten")
    parser.add_argument("file", nargs="?", metavar="FILE", help="by default, the one in memd's own folder")
    commands.add("pause", "pause.pause", "record nothing that is said from now on")
    commands.add("unpause", "pause.unpause", "record again")

    parser = commands.add("completion", "completion.run", "print a shell's completion script", json=False)
    parser.add_argument("shell", choices=["bash", "zsh", "fish"], help="which shell")


def _add_folder(parser: ArgumentParser) -> None:
    complete_with_folders(parser.add_argument("folder", metavar="DIR", help="the folder"))
