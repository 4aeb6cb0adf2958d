"""The protocol of memd's socket: its methods, what they take and return, and its limits.

A program imports all of these names from here. They need nothing but the standard library.
"""

from memd.protocol.curation_params import *
from memd.protocol.experience_params import *
from memd.protocol.limits import *
from memd.protocol.operations import OPERATIONS as OPERATIONS
from memd.protocol.params import *
from memd.protocol.records import *

OWNER = "owner"
"""The actor (a person whom memd keeps data for) who owns this machine. A call that names no actor acts for them."""
OUTCOME_ID = "outcome:"
"""An assistant's message whose `native_id` starts with this is recalled whole, as the outcome of its session."""
EXPORT_FORMAT = 1
"""The version of the rows of `export` and `import`."""
