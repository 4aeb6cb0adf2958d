"""Context from a session of thousands of messages that are much alike."""

from itertools import product

from tests.support.homes import API

PARTS = ["parser", "cache", "login page", "export job", "test suite", "scheduler", "search index"]
REQUESTS = ["explain {}", "write a poem about {}", "why is {} so slow", "can you fix my essay on {}", "what is {}"]
TOPICS = ["baking", "glacier melt", "jazz", "chess", "tax law", "sailing", "rome", "yoga", "opera", "knitting"]


def test_a_long_session_gives_context_only_to_a_prompt_that_it_answers(memd):
    texts = [f"Can you explain why the {PARTS[n % 7]} is slow, and write a fix for case {n}?" for n in range(5000)]
    texts[3210] = "Some filler about nothing. " * 80 + "The signing certificate expires in March."
    memd.save(*texts, role="assistant", project=API)
    assert "expires in March" in memd.context("when does the signing certificate expire")
    unrelated = [request.format(topic) for request, topic in product(REQUESTS, TOPICS)]
    answered = [prompt for prompt in unrelated if memd.call("context", query=prompt, project=API)["text"]]
    assert len(answered) <= 2
