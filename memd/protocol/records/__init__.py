"""What the socket's methods return, with one module for each subject.

Times are ISO 8601 with an offset, and ids are opaque strings. A page's `next` is the cursor of the page after it, or
None on the last.
"""

# ruff: noqa: F403
from memd.protocol.records.curation import *
from memd.protocol.records.distilling import *
from memd.protocol.records.entries import *
from memd.protocol.records.experience import *
from memd.protocol.records.memories import *
from memd.protocol.records.peers import *
from memd.protocol.records.projects import *
from memd.protocol.records.recall import *
from memd.protocol.records.sessions import *
from memd.protocol.records.status import *
from memd.protocol.records.tokens import *
from memd.protocol.records.upkeep import *
