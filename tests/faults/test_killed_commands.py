"""Commands that are killed, or lose their database, at seeded random points of a model's life."""

import signal
from collections import Counter
from functools import partial
from itertools import count
from random import Random

import pytest

from monitoring.store import embedded
from tests.support.faults import Wire, cut, kill_postgres, start_command
from tests.support.life import Life
from tests.support.postgres import create_database, skip_disk_syncs
from tests.support.spine import Webhook

FAULTS = ("SIGKILL of the command", "SIGKILL of Postgres", "a cut connection")


class Saboteur:
    """Runs commands, and breaks two tries in three at one of the replies that they get from Postgres."""

    def __init__(self, server, folder):
        self.server, self.folder, self.random = server, folder, Random(0)
        self.most_replies, self.struck = Counter(), Counter()

    def live(self, harmed):
        """The record of a new life."""
        url = self.server.url(create_database(self.server))
        with Webhook() as webhook, Wire(url) as wire:
            life = Life(url, self.folder, webhook)
            life.live_by_commands(life.days[3::4], partial(self._run, life, wire, harmed))
            return life.record()

    def _run(self, life, wire, harmed, *arguments):
        command, replies, output = arguments[0], count(), self.folder / "output.txt"
        point = self.random.randrange(self.most_replies[command] * 3 // 2) if harmed else None
        wire.holds = lambda client_port, reply: next(replies) == point
        process = start_command(arguments, life.environment(wire.url), output)
        while process.is_alive() and wire.held.empty():
            process.join(0.01)
        if wire.held.empty():
            assert process.exitcode == 0, output.read_text()
            self.most_replies[command] = max(self.most_replies[command], next(replies))
            return True
        self._strike(command, process, wire.held.get())
        assert process.exitcode in (0, 2, -signal.SIGKILL), output.read_text()
        return process.exitcode == 0

    def _strike(self, command, process, connection):
        (fault,) = self.random.choices(FAULTS, weights=(2, 1, 1))
        self.struck[command, fault] += 1
        if fault == "SIGKILL of the command":
            process.kill()
        elif fault == "SIGKILL of Postgres":
            kill_postgres(self.server)
        cut(connection)
        process.join()
        self.server.ensure_running()


@pytest.mark.soak
def test_a_life_of_killed_commands_leaves_the_record_of_an_undisturbed_one(tmp_path):
    server = embedded.server()
    server.ensure_running()
    skip_disk_syncs(server)
    saboteur = Saboteur(server, tmp_path)
    undisturbed = saboteur.live(harmed=False)
    assert undisturbed["routing"] == [("spia-1", None, 0)]
    assert (len(undisturbed["incidents"]), undisturbed["never heard"]) == (1, set())

    def kills():
        return sum(times for (_, fault), times in saboteur.struck.items() if "SIGKILL" in fault)

    while kills() < 50 or len(saboteur.struck) < len(FAULTS) * len(saboteur.most_replies):
        assert saboteur.live(harmed=True) == undisturbed

    for (command, fault), times in sorted(saboteur.struck.items()):
        print(f"spia {command}: {fault}, {times} times")
