"""Write the tool calls of coding work into a Claude Code session."""


def edit(chat, path, new="timeout = None", old=""):
    return chat.tool("Edit", {"file_path": f"{chat.cwd}/{path}", "old_string": old, "new_string": new}, "Updated.")


def run(chat, command, output="ok"):
    return chat.tool("Bash", {"command": command}, output)


def fail(chat, command, output):
    return chat.tool("Bash", {"command": command}, f"Exit code 1\n{output}", error=True)


def commit(chat, sha, subject):
    return run(chat, f'git commit -am "{subject}"', f"[main {sha}] {subject}\n 1 file changed, 1 insertion(+)")
