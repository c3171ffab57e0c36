from manual import commands_of, run
from objects import ZONE, deployment, node, pod


def test_each_question_is_answered(plane):
    plane.create_all([node("n1", labels={ZONE: "a", "tier": "batch"}), node("n2", labels={ZONE: "b"})])
    plane.create_all([deployment("web", 2), pod("huge", "9")])
    commands = [command for command in commands_of("commands.md") if "--prometheus" not in command]
    assert len(commands) >= 7
    for command in commands:
        done = run(plane, command)
        assert done.returncode in (0, 1), (command, done.stderr)
        assert done.stdout, command
