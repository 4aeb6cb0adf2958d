"""What a narrow token may do. tests/web/test_guard.py tries every route with tokens that reach nothing."""

import pytest

from tests.plugins.agentcore.shop import NOW, PREFERENCE, STRATEGIES, client_with, error_of

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def test_a_token_files_records_below_its_own_actors_namespaces_only(shop, memd):
    data = client_with(memd.token("ann"))
    places = ["/facts/ann/more/", "/sums/ann/", "/facts/bob/more/", "/sums/bob/"]
    new = {"requestIdentifier": "r", "timestamp": NOW}
    records = [new | {"namespaces": [place], "content": {"text": place}} for place in places]
    data.batch_create_memory_records(memoryId=shop.id, records=records)
    assert shop.texts(namespacePath="/") == sorted(memd.known(actor="ann")) == places[:2]


def test_a_memory_is_no_way_into_a_project_or_to_an_actor_that_the_token_does_not_reach(shop, memd):
    def control(**grant):
        token = memd.token("ann", permissions=["admin", "forget"], **grant)
        return client_with(token, "bedrock-agentcore-control")

    for project in ("/srv/website-production", shop.id):
        memd.save("Hello.", session=project, project=project)
    tagged = {"name": "mine", "eventExpiryDuration": 7, "tags": {"memd:id": "website-production"}}
    assert error_of(control(projects=["mine"]).create_memory, **tagged)[0] == "AccessDeniedException"
    assert error_of(control().create_memory, **tagged)[0] == "ValidationException"
    assert error_of(control().delete_memory, memoryId=shop.id)[0] == "AccessDeniedException"
    assert error_of(control().update_memory, memoryId=shop.id)[0] == "AccessDeniedException"


def test_a_token_files_no_record_for_an_actor_whose_id_extends_its_own(shop, memd):
    shop.say("Hello.", actorId="org/team")
    record = {"requestIdentifier": "r", "namespaces": ["/facts/org/team/"], "content": {"text": "x"}, "timestamp": NOW}
    result = client_with(memd.token("org")).batch_create_memory_records(memoryId=shop.id, records=[record])
    assert [failed["errorCode"] for failed in result["failedRecords"]] == [403]


def test_a_token_for_several_actors_gets_any_of_their_records_by_id(shop, memd):
    shop.say(PREFERENCE)
    shop.say("I live in Lyon.")
    records = shop.records(namespacePath="/")
    assert len(records) == len(STRATEGIES)
    for projects in ([], ["shop"], [shop.id]):
        data = client_with(memd.token("ann", "bob", projects=projects))
        for record in records:
            found = data.get_memory_record(memoryId=shop.id, memoryRecordId=record["memoryRecordId"])
            assert found["memoryRecord"] == record


def test_a_projects_token_can_only_hide_a_record_that_also_holds_elsewhere(shop, memd):
    shop.say("I live in Lyon.")
    (memory,) = memd.memories(actor="ann")
    memd.edit(memory, project=None)
    (record,) = shop.records(namespace="/facts/ann/")
    data = client_with(memd.token("ann", projects=["shop"]))
    update = {"memoryRecordId": record["memoryRecordId"], "timestamp": NOW, "content": {"text": "I live in Oslo."}}
    result = data.batch_update_memory_records(memoryId=shop.id, records=[update])
    assert [failed["errorCode"] for failed in result["failedRecords"]] == [403]
    data.delete_memory_record(memoryId=shop.id, memoryRecordId=record["memoryRecordId"])
    assert shop.texts(namespace="/facts/ann/") == []
    assert memd.known(actor="ann") == ["I live in Lyon."]


def test_a_pause_drops_events_silently_only_for_the_actors_that_a_token_reaches(shop, memd):
    memd.call("pause")
    shop.say("Hello.")
    assert shop.events() == []
    assert error_of(shop.say, text="Hello.", actorId="owner")[0] == "AccessDeniedException"
