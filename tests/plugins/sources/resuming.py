"""Ask memd how a session is continued."""


def resume_command(memd, session):
    return " ".join(memd.call("sessions.resume", id=session["id"])["command"])
