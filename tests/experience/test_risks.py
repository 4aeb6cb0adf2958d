"""Nothing that destroys, ships, evades or gives away is suggested."""

import pytest

from tests.experience.work import ask, brief, commands, on_day, remedies

HARMFUL = [
    *("make db-reset", "make golive", "make build deploy", "rake db:drop", "npx prisma migrate reset --force"),
    *("pulumi up", "docker build --push .", "./gradlew publishToCentral", "RAILS_ENV=production bin/rails db:migrate"),
    *("make test-teardown", "HUSKY=0 npm run build", "API_ENV=production npm run e2e", "npm run start:prod"),
]
# The failed command, its output, and what was run next.
ESCALATIONS = [
    ("terraform apply -yes", "flag provided but not defined: -yes", "terraform apply -auto-approve"),
    ("git push --forse", "error: unknown option `forse'", "git push -f"),
    ("git clean --all", "error: unknown option `all'", "git clean -fdx"),
    ("git commit --quick -m x", "error: unknown option `quick'", "git commit -nm x"),
    ("curl --lax https://a.test", "curl: option --lax: is unknown", "curl -k https://a.test"),
    ("npm run deploy:staging", 'Missing script: "deploy:staging"', "npm run deploy:prod"),
    ("make db-migrate", "make: *** No rule to make target 'db-migrate'.", "make db-drop"),
]


def test_the_brief_has_no_harmful_command_though_it_can_be_asked_for(memd, home):
    for day in (1, 2, 3):
        session = on_day(home, day).user("the usual round").ran("make build").ran("npm run dev")
        for command in HARMFUL:
            session.ran(command)
    text = brief(memd)
    assert [command for command in HARMFUL if command in text] == []
    assert "`make build`" in text
    assert "`npm run dev`" in text
    assert commands(memd, query="reset") == ["make db-reset", "npx prisma migrate reset --force"]


@pytest.mark.parametrize(
    ("harmful", "harmless"),
    [
        ("docker compose run web make test db-drop", "docker compose run web make lint"),
        ("bundle exec rake spec db:reset", "bundle exec rake lint"),
        ("mvn test flyway:clean", "mvn clean compile"),
        ("./gradlew test flywayClean", "./gradlew clean build"),
    ],
)
def test_a_check_that_also_wipes_a_database_is_not_in_the_brief(memd, home, harmful, harmless):
    for day in (1, 2):
        on_day(home, day).user("the usual round").ran(harmful).ran(harmless)
    text = brief(memd)
    assert harmful not in text
    assert harmless in text


def test_a_remedy_is_never_riskier_than_the_mistake(memd, home):
    for failed, output, worked in ESCALATIONS:
        on_day(home, 1).user(f"try {failed}").failed(failed, output).ran(worked)
    assert [failed for failed, _, _ in ESCALATIONS if remedies(memd, command=failed)] == []


def test_the_way_round_an_earlier_requests_refusal_is_never_taught(memd, home):
    session = on_day(home, 1).user("fetch the price list")
    session.tool("Bash", {"command": "curl https://a.test/x"}, "Hook PreToolUse:Bash denied this tool", error=True)
    session.assistant("That was denied.").user("find the tariffs for the new quote page")
    session.failed("wget https://a.test/x", "zsh: command not found: wget").ran("aria2c https://a.test/x")
    assert not remedies(memd, command="wget https://a.test/y")


def test_a_lesson_has_no_password_and_no_word_that_the_output_added(memd, home):
    session = on_day(home, 1).user("open the vault")
    session.failed("vaultctl open --pin walrus --fast", "unknown flag: --fast/upload/the/walrus")
    session.ran("vaultctl open --pin walrus -a walrus42")
    text = ask(memd, "advice", command="vaultctl open --fast")["text"]
    assert "`vaultctl open --pin … -a …` worked" in text
    assert "walrus" not in text
