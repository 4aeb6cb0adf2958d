"""The `memd` command, a client of the daemon's socket.

`main` runs it, `parser` and `arguments/` declare the commands, and each other module carries out the commands that it
is named for. A command's function takes the parsed options, prints its result, and raises `MemdError` to fail.

Most of the time that `memd search` or `memd hook` takes is spent importing. So a command's module is imported only when
the command runs, and the modules that those two load set `TYPE_CHECKING = False` themselves: importing `typing` for it
would add 11 ms to a start of 50 ms, and importing `memd.protocol` 16 ms.
"""
