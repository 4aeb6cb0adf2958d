"""Parts start in order, and stop in the opposite order."""

from memd.runtime.parts import Part, Parts


class Recording(Part):
    def __init__(self, name, events):
        self.name, self.events = name, events

    def start(self):
        self.events.append(f"start {self.name}")

    def ask_to_stop(self):
        self.events.append(f"ask {self.name}")

    def finish(self):
        self.events.append(f"finish {self.name}")


def test_all_parts_are_asked_to_stop_before_any_is_waited_for():
    events = []
    parts = Parts("/data")
    parts.add(Recording("a", events), Recording("b", events))
    parts.start()
    parts.stop()
    assert events == ["start a", "start b", "ask b", "ask a", "finish b", "finish a"]
