"""Start the tests' Python programs by forking a server that has done their imports, in place of a new interpreter.

A daemon spends about a second on imports and a Strands program about two, and the tests start hundreds of them.
While `ForkingPopen` stands in for `subprocess.Popen`, each of those programs is still a process of its own, with the
arguments, environment, folder and streams that it was given. It differs in three ways: more modules are loaded, its
parent is not the process that asked for it, and it takes on shortcuts.py and time_limits.py. A test that depends on any
of these is marked `no_shortcuts`.

It is used only on Linux, since macOS forbids a forked process what file events need.
"""

import atexit
import ctypes
import fcntl
import gc
import importlib
import os
import pickle
import pkgutil
import runpy
import select
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
import weakref
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from tests.support import time_limits
from tests.support.folders import MEMD, STRANDS_PROGRAM

FOLDER_VARIABLE = "PYTEST_FORK_SERVERS"
"""It names the folder of the servers' sockets. There is one server for each key of `_PRELOADED`."""
_PRELOADED = {
    "memd": ["memd.*", "memd_plugins.sources.*", "memd_plugins.agentcore.*"],
    "embedder": ["fastembed", "memd.index.default_model", "memd.runtime.child", "memd.runtime.config"],
    "strands": ["memd_plugins.strands_agents", "strands_compose", "strands_harness"],
}
_EMBEDDER_MODULE = "memd.index.embedder_process"
# Libraries read these as they are loaded. memd sets them for its children, but for glibc's: see tests/__init__.py.
_SERVER_VARIABLES = {
    "OPENBLAS_NUM_THREADS": "1",
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=4000:glibc.malloc.mxfast=0",
    "NUMPY_MADVISE_HUGEPAGE": "0",
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
}
_READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_", "HF_ENDPOINT", "HF_HUB_OFFLINE")
"""A program that is given other values of these than the servers have needs an interpreter of its own.

PYTHONPATH is the exception: a fork adds it to `sys.path`.
"""
_NUMBER = struct.Struct("i")
_MAX_REQUEST_BYTES = 2**17
_MAX_DESCRIPTORS = 16
_FIRST_SPARE_DESCRIPTOR = 512
_never_closed = ExitStack()


class _Request(NamedTuple):
    """A program to run. `argv` starts with a script's path or a module's name."""

    argv: list[str]
    env: dict[str, str]
    cwd: str
    descriptors: list[int]
    """The numbers that the descriptors sent with the request are to have."""
    new_session: bool
    namespaces: list[str]
    cores: set[int]


@contextmanager
def servers(env):
    """Run the servers with the environment *env*, and name their folder in this process's environment."""
    with tempfile.TemporaryDirectory(prefix="memd-forks-", dir="/tmp") as folder, ExitStack() as processes:
        env = env | _SERVER_VARIABLES | {"HOME": folder, "TMPDIR": folder, FOLDER_VARIABLE: folder}
        Path(folder, "variables").write_bytes(pickle.dumps(_start_variables(env)))
        env["PYTHONHASHSEED"] = os.environ["PYTHONHASHSEED"]
        for name in _PRELOADED:
            with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
                listener.bind(os.path.join(folder, name))
                listener.listen()
                command = [sys.executable, "-P", "-m", __name__, name, str(listener.fileno())]
                server = subprocess.Popen(command, env=env, stdin=subprocess.PIPE, pass_fds=[listener.fileno()])
                processes.enter_context(server)
        os.environ[FOLDER_VARIABLE] = folder
        yield
        del os.environ[FOLDER_VARIABLE]


class ForkingPopen(subprocess.Popen):
    """A Popen that has a server fork the programs that one is ready for, and executes any other."""

    _status_link = None

    def __init__(self, args, *positional, **options):
        # asyncio, which is known by its unbuffered pipes, can wait only for a true child.
        is_plain = not (positional or options.get("shell") or options.get("preexec_fn") or options.get("bufsize") == 0)
        self._options = options if is_plain and not isinstance(args, str | os.PathLike) else None
        super().__init__(args, *positional, **options)

    def _execute_child(self, args, *others):
        pipe_ends = others[9:15]  # A reading and a writing end for each standard stream, or -1.
        child_streams = [pipe_ends[0], pipe_ends[3], pipe_ends[5]]
        if self._options is None or not self._fork(args, child_streams):
            super()._execute_child(args, *others)
        else:
            self._close_pipe_fds(*pipe_ends)

    def _fork(self, args, child_streams):
        """Have a server start the program, and return whether one could."""
        folder = os.environ.get(FOLDER_VARIABLE)
        env = dict(self._options.get("env") or os.environ)
        command, namespaces = _without_nsenter([os.fsdecode(word) for word in args], env)
        server, argv = _server_for(command)
        if not folder or not server or _start_variables(env) != pickle.loads(Path(folder, "variables").read_bytes()):
            return False
        descriptors = {number: number if given == -1 else given for number, given in enumerate(child_streams)}
        descriptors |= {number: number for number in self._options.get("pass_fds", ())}
        request = _Request(
            argv=argv,
            env={name: os.fspath(value) for name, value in env.items()},
            cwd=os.path.abspath(self._options.get("cwd") or "."),
            descriptors=list(descriptors),
            new_session=self._options.get("start_new_session", False),
            namespaces=namespaces,
            cores=os.sched_getaffinity(0),
        )
        message = pickle.dumps(tuple(request))
        if len(message) > _MAX_REQUEST_BYTES:
            return False
        link = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        weakref.finalize(self, link.close)
        link.connect(os.path.join(folder, server))
        socket.send_fds(link, [message], list(descriptors.values()))
        (self.pid,) = _NUMBER.unpack(link.recv(_NUMBER.size))
        self._status_link = link
        return True

    def poll(self):
        if not self._status_link:
            return super().poll()
        with suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def wait(self, timeout=None):
        if not self._status_link:
            return super().wait(timeout)
        if not select.select([self._status_link], [], [], timeout)[0]:
            raise subprocess.TimeoutExpired(self.args, timeout)
        # The status is left in the socket, for any other thread that waits.
        (self.returncode,) = _NUMBER.unpack(self._status_link.recv(_NUMBER.size, socket.MSG_PEEK))
        return self.returncode


def _start_variables(env):
    return {name: value for name, value in env.items() if name.startswith(_READ_AT_START) and name != "PYTHONPATH"}


def _without_nsenter(command, env):
    """Return the command that a `machines.Host` runs under nsenter, and the files of the namespaces to enter.

    The variable that it unsets is removed from *env*. Any other command is returned as it is.
    """
    match command:
        case ["nsenter", "-t", pid, "-n", "env", "-u", variable, *inner]:
            kinds = ["net"]
        case ["nsenter", "-t", pid, "-n", "-U", "--preserve-credentials", "env", "-u", variable, *inner]:
            kinds = ["user", "net"]
        case _:
            return command, []
    env.pop(variable, None)
    return inner, [f"/proc/{pid}/ns/{kind}" for kind in kinds]


def _server_for(command):
    """Return the name of the server that can run a command, or None, and the program's `argv`."""
    if command[:1] == [MEMD]:
        return "memd", command
    if command[:2] == [sys.executable, STRANDS_PROGRAM]:
        return "strands", command[1:]
    if command[:4] == [sys.executable, "-P", "-m", _EMBEDDER_MODULE]:
        return "embedder", command[3:]
    if command[:3] == [sys.executable, "-P", "-m"] and command[3].partition(".")[0] == "memd":
        return "memd", command[3:]
    return None, command


def _serve(name, listener):
    """Fork for each connection, and return the connection in the new process. Exit when standard input closes."""
    is_loaded = False
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        if not is_loaded:  # A run that starts no such program never pays for the imports.
            _preload(name)
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The system reaps the forks.
            is_loaded = True
        link, _ = listener.accept()
        if not os.fork():
            listener.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return link
        link.close()
    os._exit(0)


def _preload(server):
    """Import a server's modules. A name that ends in `.*` stands for a whole package."""
    gc.disable()
    for name in _PRELOADED[server]:
        with suppress(ModuleNotFoundError):  # strands_harness is not installed on every Python.
            package = importlib.import_module(name.removesuffix(".*"))
            if name.endswith(".*"):
                for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
                    if not module.name.endswith("__main__"):
                        importlib.import_module(module.name)
    if server == "memd":
        time_limits.extend("memd")
        _warm_up()
    elif server == "strands":
        time_limits.extend("memd.sdk")
    gc.freeze()
    gc.enable()


def _warm_up():
    """Take the shortcuts for good, and run memd's parts once, so that each fork starts with its caches filled."""
    from tests.support.homes import Home, eventually, isolate
    from tests.support.in_process import InProcess
    from tests.support.shortcuts import shortcuts

    _never_closed.enter_context(shortcuts())
    with tempfile.TemporaryDirectory() as root:
        home = Home(Path(root))
        isolate(home, models=root)
        memd = InProcess(home)
        memd.tell("Our staging database is on port 5433.", month=1)
        memd.context("Which port is the staging database on?")
        memd.hits("staging")
        memd.stop()
    gc.collect()  # tantivy ends its last thread with the index's object.
    eventually(lambda: len(os.listdir("/proc/self/task")) == 1)  # A fork would lack any other thread.


def _supervise(link):
    """Fork the requested program, and report its pid and then its exit status. Only the program's process returns."""
    message, received, _, _ = socket.recv_fds(link, _MAX_REQUEST_BYTES, _MAX_DESCRIPTORS)
    pid = os.fork()
    if not pid:
        link.close()
        return _Request(*pickle.loads(message)), received
    for descriptor in (0, 1, 2, *received):
        os.close(descriptor)
    with suppress(OSError):  # Whoever asked may have gone.
        link.send(_NUMBER.pack(pid))
    _, status = os.waitpid(pid, 0)
    with suppress(OSError):
        link.send(_NUMBER.pack(os.waitstatus_to_exitcode(status)))
    os._exit(0)


def _become(request, received):
    """Give this process the namespaces, descriptors, folder and environment of the request."""
    for path in request.namespaces:
        with open(path) as namespace:
            if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), 0):
                raise OSError(ctypes.get_errno(), f"Could not enter {path}")
    _renumber(received, request.descriptors)
    sys.stdin = sys.__stdin__ = _reopen(sys.stdin, 0, "r")
    sys.stdout = sys.__stdout__ = _reopen(sys.stdout, 1, "w")
    sys.stderr = sys.__stderr__ = _reopen(sys.stderr, 2, "w")
    sys.stderr.reconfigure(line_buffering=True)
    if request.new_session:
        os.setsid()
    os.chdir(request.cwd)
    os.sched_setaffinity(0, request.cores)
    os.environ.clear()
    os.environ.update(request.env)
    sys.path[:0] = filter(None, request.env.get("PYTHONPATH", "").split(os.pathsep))
    time.tzset()
    tempfile.tempdir = None
    if not request.namespaces:  # The servers' forks would be outside them.
        subprocess.Popen = ForkingPopen


def _renumber(descriptors, numbers):
    """Give each descriptor its number, which another of them may have so far."""
    spares = [fcntl.fcntl(descriptor, fcntl.F_DUPFD, _FIRST_SPARE_DESCRIPTOR) for descriptor in descriptors]
    for descriptor in descriptors:
        os.close(descriptor)
    for spare, number in zip(spares, numbers, strict=True):
        os.dup2(spare, number)
        os.close(spare)


def _reopen(stream, descriptor, mode):
    return open(descriptor, mode, encoding=stream.encoding, errors=stream.errors, closefd=False)


def _run(argv):
    """Run a script or a module as the interpreter would."""
    sys.argv = argv
    if os.path.isabs(argv[0]):
        sys.path.insert(0, os.path.dirname(argv[0]))
        runpy.run_path(argv[0], run_name="__main__")
    else:
        sys.modules.pop(argv[0], None)  # runpy warns of a module that is already imported.
        runpy.run_module(argv[0], run_name="__main__", alter_sys=True)


def _main():
    status = 1

    @atexit.register  # As the first to be registered, it runs last.
    def exit_without_unloading_modules():
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(status)

    link = _serve(sys.argv[1], socket.socket(fileno=int(sys.argv[2])))
    request, received = _supervise(link)
    _become(request, received)
    try:
        _run(request.argv)
    except SystemExit as ending:
        status = 1 if isinstance(ending.code, str) else ending.code or 0
        raise
    status = 0


if __name__ == "__main__":
    _main()
