"""The SQL scripts that create the store's tables and change them from one release to the next.

Migrations are only ever appended, and a store's format is the number of migrations that have run on it. A new table
must also be declared in `schema`. Stored names never change, so the SQL comments explain the less obvious ones.
"""

MIGRATIONS = (
    """
    -- `seq` is a number from one counter for all tables, which a row gets anew whenever it changes. `key` is a small
    -- number that a row keeps for good, in this store only. `id` is a hash that is the same on every machine. Times
    -- are microseconds since the epoch. `counters` has one row: the last seq and keys, and the identity of the store.
    CREATE TABLE counters (format BIGINT, seq BIGINT, message BIGINT, session BIGINT, store UUID);
    INSERT INTO counters VALUES (0, 0, 0, 0, uuid());

    -- The tables from here to `voids` are sent to peers. `store.rows` and `model` explain their columns.
    CREATE TABLE sessions (
        key BIGINT, seq BIGINT, id UBIGINT, native_id VARCHAR, agent VARCHAR, actor VARCHAR,
        project VARCHAR, cwd VARCHAR, path VARCHAR, parent UBIGINT, title VARCHAR,
        started BIGINT, updated BIGINT, messages BIGINT,
        opening VARCHAR, opener BIGINT, opener_rank BIGINT, machine VARCHAR, edition BIGINT
    );
    CREATE TABLE messages (
        key BIGINT PRIMARY KEY, seq BIGINT, id UBIGINT, native_id VARCHAR, version BIGINT, digest BIGINT,
        role VARCHAR, time BIGINT, scripted BOOLEAN, tool VARCHAR, call VARCHAR, detail VARCHAR, settled BOOLEAN,
        length BIGINT, body BLOB USING COMPRESSION uncompressed
    );
    -- Which sessions hold a message, both by key. A session's order is (part, seq).
    CREATE TABLE places (seq BIGINT, session BIGINT, message BIGINT, part BIGINT);
    -- The states of each memory, and the messages that are their evidence. `basis` joins the two.
    CREATE TABLE revisions (
        seq BIGINT, id UBIGINT, memory UBIGINT, basis UBIGINT, parents VARCHAR, actor VARCHAR, project VARCHAR,
        kind VARCHAR, text VARCHAR, state VARCHAR, pinned BOOLEAN, origin VARCHAR, standing BIGINT,
        time BIGINT, written BIGINT, change BIGINT, instead_of VARCHAR
    );
    CREATE TABLE citations (seq BIGINT, basis UBIGINT, message UBIGINT, time BIGINT, quote VARCHAR, scripted BOOLEAN);
    -- What was forgotten, as ids and hashes.
    CREATE TABLE tombstones (
        seq BIGINT, kind VARCHAR, target UBIGINT, until BIGINT, digest BIGINT, proof VARCHAR, made BIGINT
    );
    -- The raw entries that frameworks keep in memd: `holdings` has their keys, and `records` the entries under each
    -- key. An entry is cut in pieces, since large values exhaust the memory of a checkpoint.
    CREATE TABLE holdings (
        id UBIGINT, actor VARCHAR, agent VARCHAR, space VARCHAR, key VARCHAR, session VARCHAR, project VARCHAR,
        updated BIGINT
    );
    CREATE TABLE records (
        seq BIGINT, holding UBIGINT, position BIGINT, piece BIGINT, name VARCHAR,
        body BLOB USING COMPRESSION uncompressed
    );
    -- The ranges of positions under a key whose entries were deleted or replaced.
    CREATE TABLE voids (seq BIGINT, holding UBIGINT, first BIGINT, last BIGINT);

    -- The folders and S3 prefixes that this machine watches, and how far it has read their files and objects.
    CREATE TABLE sources (path VARCHAR, actor VARCHAR);
    CREATE TABLE cursors (path BLOB, cursor BLOB);
    CREATE TABLE buckets (url VARCHAR, actor VARCHAR, endpoint VARCHAR, profile VARCHAR, region VARCHAR);
    CREATE TABLE objects (url VARCHAR, key VARCHAR, etag VARCHAR, messages BIGINT, fault VARCHAR);
    -- `ended` is null while memd is paused. `unheard` has the ids of the messages and sessions that were left out.
    CREATE TABLE pauses (began BIGINT, ended BIGINT);
    CREATE TABLE unheard (id UBIGINT);

    -- The tokens for HTTP, and the embeddings of the memories.
    CREATE TABLE tokens (name VARCHAR, hash VARCHAR, created BIGINT, "grant" VARCHAR);
    CREATE TABLE memory_vectors (id UBIGINT, vector BLOB);
    -- What a hook put into a session: ids and offsets, never text. A row with neither id says that the hook ran.
    CREATE TABLE injections (
        time BIGINT, agent VARCHAR, actor VARCHAR, session VARCHAR, occasion VARCHAR, briefed BOOLEAN,
        memory UBIGINT, revision UBIGINT, message UBIGINT, start BIGINT, length BIGINT
    );

    -- Each time that the store was opened for sync, and its last seq by then.
    CREATE TABLE runs (number BIGINT, run BIGINT, seq BIGINT);
    -- How far each peer's feed has been read.
    CREATE TABLE positions (peer VARCHAR, run BIGINT, stones BIGINT, rows BIGINT, basis BIGINT);
    -- The keys of the sessions that were kept from the peers.
    CREATE TABLE withheld (session BIGINT);
    -- The hashes by which a project is recognised on other machines. The id is the hash of its name.
    CREATE TABLE traits (id UBIGINT, remote BIGINT, root BIGINT, leaf BIGINT, folder BIGINT, own BOOLEAN);

    -- Single numbers, by name. See `store.marks`.
    CREATE TABLE marks (name VARCHAR, seq BIGINT);
    -- The last seq that each background job has dealt with, and the last at which text was erased or replaced.
    INSERT INTO marks VALUES ('distilled', 0), ('reviewed', 0), ('purged', 0), ('copied', 0);
    INSERT INTO marks VALUES ('erased', 0), ('replaced', 0);
    -- How often a withheld session has become free to send.
    INSERT INTO marks VALUES ('released', 0);
    -- Times: the age limit's today, and its cutoffs.
    INSERT INTO marks VALUES ('aged', 0), ('tool', 0), ('conversation', 0);
    """,
    """
    -- Who spoke in a session (see `model.messages.Speaker`), and what hints at its folder while that is unknown.
    ALTER TABLE sessions ADD COLUMN speaker VARCHAR DEFAULT 'assumed';
    ALTER TABLE sessions ADD COLUMN folder_hint VARCHAR;
    UPDATE sessions SET speaker = 'unknown'
        WHERE key IN (SELECT session FROM places JOIN messages ON message = messages.key WHERE scripted);
    -- A session with no file was saved by a caller who named its actor, unless it may be from the owner's bucket.
    UPDATE sessions SET speaker = 'named' WHERE actor != 'owner' OR (
        path IS NULL AND machine IS NULL AND NOT (speaker = 'unknown' AND 'owner' IN (SELECT actor FROM buckets))
    );
    UPDATE sessions SET folder_hint = 'none' WHERE cwd IS NULL AND path IS NOT NULL AND speaker = 'assumed';
    -- The folders besides its session's that a message's turn has been in, one to a line.
    ALTER TABLE messages ADD COLUMN folders VARCHAR;
    -- Whether the session only copied the message from another, as a fork does.
    ALTER TABLE places ADD COLUMN inherited BOOLEAN DEFAULT false;
    -- The project that a text came from, if it applies somewhere else, and whether it may apply in one project only.
    ALTER TABLE revisions ADD COLUMN written_in VARCHAR;
    ALTER TABLE revisions ADD COLUMN confined BOOLEAN DEFAULT false;
    UPDATE revisions SET written_in = said.project FROM (
        SELECT basis, arg_min(project, citations.time) AS project FROM citations
        JOIN messages ON messages.id = citations.message JOIN places ON places.message = messages.key
        JOIN sessions ON sessions.key = session GROUP BY basis
    ) AS said WHERE said.basis = revisions.basis AND revisions.project IS NULL AND origin = 'distilled';

    -- Whether a hook asked the agent to save a rule.
    ALTER TABLE injections ADD COLUMN requested BOOLEAN DEFAULT false;

    -- The actor whose name goes into the ids of a folder's or bucket's sessions, whoever they belong to by now.
    CREATE TABLE id_actors (path VARCHAR, actor VARCHAR);
    INSERT INTO id_actors SELECT path, actor FROM sources UNION ALL SELECT url, actor FROM buckets;
    -- A source's actor is null unless one was named.
    UPDATE sources SET actor = NULL WHERE actor = 'owner';
    UPDATE buckets SET actor = NULL WHERE actor = 'owner';

    -- Each time that the store was put together again: the file that was set aside, and whether nothing was lost.
    CREATE TABLE recoveries (time BIGINT, aside VARCHAR, whole BOOLEAN, report VARCHAR);
    -- The generation of redaction rules that every stored text has passed, and the last seq whose memories' scope
    -- has been checked.
    INSERT INTO marks VALUES ('redacted', 1), ('scoped', 0);
    -- The generation of the distiller that the stored memories have been judged by.
    INSERT INTO marks SELECT 'distiller', if(EXISTS (FROM revisions), 1, 2);
    -- Every prompt is read again, for what the last distiller missed.
    UPDATE marks SET seq = 0 WHERE name = 'distilled';
    """,
    """
    -- The git branch that the agent recorded at a message.
    ALTER TABLE messages ADD COLUMN branch VARCHAR;
    -- The agent from whose own file of notes a text comes, and the notes that this machine has seen in such files.
    ALTER TABLE revisions ADD COLUMN noted_by VARCHAR;
    CREATE TABLE followed_notes (
        notebook UBIGINT, agent VARCHAR, place UBIGINT, words UBIGINT, about UBIGINT, memory UBIGINT, is_present BOOLEAN
    );
    -- A session's own project while that is joined to another, and hashes of the git remotes that it has shown.
    ALTER TABLE sessions ADD COLUMN checkout VARCHAR;
    ALTER TABLE sessions ADD COLUMN origin_remote BIGINT DEFAULT 0;
    ALTER TABLE sessions ADD COLUMN upstream_remote BIGINT DEFAULT 0;
    -- Which checkouts are one project. `store.checkouts` explains these tables.
    CREATE TABLE joins (member VARCHAR, project VARCHAR, reason VARCHAR);
    CREATE TABLE join_choices (id UBIGINT, is_apart BOOLEAN, merged_into UBIGINT);
    CREATE TABLE sightings (id UBIGINT, identity BIGINT, remote BIGINT);
    CREATE TABLE revision_origins (id UBIGINT, checkout VARCHAR);
    INSERT INTO marks VALUES ('remotes', 0);
    -- The generation of the rules by which the stored sessions got their stand-in titles.
    INSERT INTO marks SELECT 'titled', if(EXISTS (FROM sessions), 1, 2);
    -- What agents are not to be told, as hashes. See `store.mutes`.
    CREATE TABLE mutes (
        id UBIGINT, actor UBIGINT, project UBIGINT, item UBIGINT, message UBIGINT, is_muted BOOLEAN, time BIGINT
    );
    -- The language model that wrote a text, and the prompts that have been sent to one. See `store.model_reads`.
    ALTER TABLE revisions ADD COLUMN model VARCHAR;
    CREATE TABLE model_reads (message UBIGINT, tries BIGINT, reader UBIGINT);
    INSERT INTO marks VALUES ('llm', 0), ('llm_since', 0), ('llm_day', 0), ('llm_tokens', 0);
    """,
)
