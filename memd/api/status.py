"""The handlers that concern the daemon and its sources."""

import os

from memd import __version__
from memd import protocol as p
from memd.backup import recovery
from memd.daemon.wiring import Core
from memd.errors import Invalid, NotFound, suggest
from memd.ingest import attribution, report
from memd.ingest.s3 import poller
from memd.store import s3_objects, session_reads, watched_folders
from memd.store.excluded import Hidden
from memd.system import times


def status(core: Core, _: object = None) -> p.Status:
    core.sync_http()
    pending = core.pending()
    sessions, messages = session_reads.counts(core.db)
    return p.Status(
        sessions=sessions,
        messages=messages,
        memories=core.repository.count(),
        suggested=core.repository.count("suggested"),
        embedded=core.semantic.count(),
        semantic=core.semantic.embedder.usable,
        pending=pending,
        problems=_problems(core)[: p.MAX_RESULTS],
        model=core.semantic.embedder.status,
        connections=core.connections.current(),
        http=core.http,
        peers=core.peers.views(),
        paused=times.iso(since) if (since := core.pauses.since) else None,
        version=__version__,
        pid=os.getpid(),
        home=core.paths.data,
    )


def settle(core: Core, params: p.SettleParams) -> p.Status:
    core.settle(embeddings=params.get("embeddings", True))
    return status(core)


def reindex(core: Core, params: p.ReindexParams) -> p.Status:
    core.buckets.read_again()
    core.ingester.sweep(reread=True)
    core.ingester.settle()
    core.indexer.rebuild()
    if params.get("embeddings"):
        core.semantic.reset()
    return status(core)


def list_sources(core: Core, _: object = None) -> p.Sources:
    core.ingester.await_first_sweep()
    return p.Sources(sources=[*report.sources(core.ingester), *core.buckets.sources()])


def add_source(core: Core, params: p.AddSourceParams) -> p.Source:
    if url := poller.url_of(params["path"]):
        earlier = s3_objects.buckets(core.db).get(url)
        actor = params.get("actor") or (earlier.actor if earlier else None)
        core.buckets.add(
            s3_objects.Bucket(url, actor, params.get("endpoint"), params.get("profile"), params.get("region"))
        )
        return next(source for source in core.buckets.sources() if source["path"] == url)
    if any(params.get(name) for name in ("endpoint", "profile", "region")):
        raise Invalid("endpoint, profile and region are only for a path that starts with s3://")
    path = _folder(core, params["path"])
    if not os.path.isdir(path):
        raise (
            Invalid(f"{path} is a file. Give its folder.")
            if os.path.exists(path)
            else NotFound(f"There is no folder {path}")
        )
    core.ingester.await_first_sweep()
    roots = core.ingester.roots
    if actor := params.get("actor"):
        holder = roots.of(path)
        was_watched = bool(holder) or any(
            root.path.startswith(f"{path}/") and os.path.exists(root.path) for root in roots.all
        )
        attribution.name_actor(core.db, path, actor, holder.actor if holder else None, was_watched=was_watched)
        core.saved()
    watched_folders.set_source(core.db, path, actor or watched_folders.added_sources(core.db).get(path))
    core.ingester.sweep()
    return next(source for source in report.sources(core.ingester) if source["path"] == path)


def remove_source(core: Core, params: p.PathParams) -> p.Sources:
    if url := poller.url_of(params["path"]):
        core.buckets.remove(url)
        return list_sources(core)
    path, added = _folder(core, params["path"]), watched_folders.added_sources(core.db)
    path = params["path"] if params["path"] in added else path
    if path not in added:
        if any(root.path == path for root in core.ingester.roots.all):
            raise Invalid(f"memd finds {path} by itself. To keep it out, use [exclude] in {core.paths.config}")
        raise NotFound(f"{path} is not a folder that was added. {suggest(path, list(added))}")
    watched_folders.remove_source(core.db, path)
    core.ingester.sweep()
    return list_sources(core)


def _folder(core: Core, path: str) -> str:
    if not path.startswith(("/", "~")):
        raise Invalid(f"path must be absolute, since the daemon does not know the caller's folder: {path}")
    return os.path.realpath(core.paths.absolute(path))


def _problems(core: Core) -> list[p.Problem]:
    exclude, watcher = core.settings.current().exclude, core.ingester.watcher
    general = [(core.paths.config, core.settings.problem), *((core.paths.data, each.failure) for each in core.workers)]
    if strange := [agent for agent in exclude.agents if agent not in core.registry.sources]:
        known = [*core.registry.sources, *session_reads.distinct(core.db, "agent")]
        general += [
            (core.paths.config, f"exclude.agents names {agent!r}, which memd has not met. {suggest(agent, known)}")
            for agent in strange
            if agent not in known
        ]
    general += [(core.paths.config, core.http_problem), *recovery.reports(core.db)]
    general.append((core.paths.config, _still_stored(core.exclusions.hidden())))
    if watcher.failure:
        general.append((core.paths.home, f"No file events ({watcher.failure}), so new lines take a few seconds."))
    own = [p.Problem(path=path, reason=reason) for path, reason in general if reason]
    return [
        *own,
        *core.registry.problems,
        *core.distilling.problems.values(),
        *core.buckets.problems(),
        *core.peers.problems(),
        *report.problems(core.ingester),
    ]


def _still_stored(hidden: Hidden) -> str | None:
    counts = {"sessions": hidden.sessions, "messages of other sessions": hidden.messages, "memories": hidden.memories}
    if amounts := ", ".join(f"{name}: {len(found):,}" for name, found in counts.items() if found):
        return (
            f"What was read before [exclude] covered it is no longer recalled, but still stored ({amounts}). "
            "To erase it: memd forget --excluded"
        )
    return None
