"""Patterns for what people say about themselves, which holds in every project.

Each dict maps a sample clause to a pattern that matches it. Clauses are in lower case, with contractions spelled out.
`Rule` in rule.py explains the flags, such as `weak` (the classifier must agree) and `named` (a name must occur).
"""

from memd.distill.rules.patterns.parts import (
    ABOUT_THE_CONVERSATION,
    I_AM,
    I_DO_NOT,
    NOT_TEMPORARY,
    PERCEIVING,
    SPEAKER,
    STATIVE,
    WORD,
)
from memd.distill.rules.patterns.rule import make_rule
from memd.memories.vocabulary import ADVERBS, ATTRIBUTE, CONDITION, KIN, NUMBER, ROLE, any_of

_LIKING = any_of(
    r"""like love enjoy adore hate dislike detest despise loathe avoid refuse favou?r value prioriti[sz]e appreciate
    care_(?:about|for) believe_in insist_on steer_clear stay_away gravitate lean_towards? thrive struggle_with opt_for
    stick_(?:to|with) swear_by can_not_(?:stand|bear|tolerate|abide|handle) object_to oppose support_only abstain
    (?:learn|work|focus|study|think|absorb_\w+)_(?:best|better|most)"""
)
_NOT_THIS_WORK = r"(?! (?:the (?!idea of)|where|how the|what|that|your|you\b|to (?:know|see|add|ask|understand|get)\b))"
"""Follows a verb of liking, and rules out a remark on the work at hand: "I like how the menu looks"."""
_LIVING = any_of(
    r"""eat drink drive cook wear smoke speak read watch play listen travel fly commute cycle ride swim own shop buy
    purchase consume follow work use take exercise celebrate observe practi[cs]e attend participate support book stay
    pay visit code write engage"""
)

# What can follow "I am".
_DIET_OR_HEALTH = (
    "allergic|vegan|vegetarian|pescatarian|diabetic|coeliac|celiac|dyslexic|autistic|colou?r[ -]?blind|red-green|blind"
    "|deaf|hard of hearing|left[ -]handed|pregnant"
)
_WAY_OF_LIFE = (
    r"married|retired|self-employed|sober|teetotal|muslim|jewish|hindu|\w+[ -]intolerant|intolerant|gluten[ -]free"
)
_FROM_A_PLACE = "based|located|living in|from(?! the)"
_OCCUPIED_WITH = (
    "fluent|new to|responsible for|in charge of|prone to|training for|studying(?! th)|learning(?! (?:that|how))"
)
_OF_AN_AGE = r"\d\d(?= years|$| now)"
_IN_A_TEAM = f"(?:on|in|part of) the {WORD}{{1,3}}team"
_ON_A_PLAN = f"on (?:an? )?{WORD}{{0,2}}(?:diet|plan|tier|medication|call every)"
_IN_A_TIME_ZONE = r"(?:in|on) (?:the )?(?:\w+ time|utc|gmt|[a-z]{1,2}[sde]t\b)"

PERSONAL_FACTS = make_rule(
    "fact",
    {
        "my name is ada": (
            r"my (?:\w+ )?name is|(?:you can |just )?call me(?= \w+(?: \w+)?(?:$|,| from now| instead| now))"
            rf"(?! (?:a|an|back|when|later|tomorrow|if)\b)|(?:everyone|people) calls? me|{SPEAKER}go by"
        ),
        "i am a data engineer": (
            rf"{I_AM}(?:an?|the) (?!(?:bit|little|lot|few|tad|fan|big fan|huge fan|idiot|mess)\b)"
            rf"(?:{WORD}{{0,4}}?(?:{ROLE}|beginner|novice|expert|user|person|parent|mother|father|mum|mom|dad|vegan|"
            rf"vegetarian|customer|member|citizen|native|speaker|\w{{3,}}(?:er|ist|ian|or)|\w+-year-old))"
        ),
        "i am allergic to peanuts": (
            f"{I_AM}(?:{_DIET_OR_HEALTH}|{_WAY_OF_LIFE}|{_FROM_A_PLACE}|{_OCCUPIED_WITH}|{_OF_AN_AGE}|{_IN_A_TEAM}"
            f"|{_ON_A_PLAN}|{_IN_A_TIME_ZONE}|off (?:on|every))"
        ),
        "i live in porto": (
            rf"(?:{SPEAKER}|we {ADVERBS})(?:live|reside) (?:in|on|near|at|with|alone|outside)|"
            rf"{SPEAKER}(?:grew up|was born|speak|"
            r"commute|teach|report to|speciali[sz]e in|majored|graduated|volunteer|suffer from|turned \d\d|"
            r"got (?:married|promoted)|was (?:promoted|diagnosed)|have been (?:promoted|diagnosed)|became an?|"
            r"drive an?|own|wear|(?:have )?(?:started|got) a new (?:job|role))"
        ),
        "i work as a nurse": (
            rf"{SPEAKER}(?:work|am working|started working|freelance) (?:as|at|for|from|in|remotely|part[ -]time|"
            rf"full[ -]time|nights?|weekends|shifts|\w+days?|{NUMBER}|mostly|mainly|(?<=work )(?:on|with))"
        ),
        "i run a small bakery": (
            rf"{SPEAKER}(?:run|manage|lead|maintain|head|coach) (?:an?|the|our|my)"
            rf" {WORD}{{0,3}}?(?:team|company|business|shop|bakery|studio|agency|startup|restaurant|cafe|clinic|"
            r"group|department|library|project|lab|store|club)"
        ),
        "i have two kids": (
            rf"i {ADVERBS}have (?:got )?{ADVERBS}(?:an? |no |{NUMBER} )?{WORD}{{0,3}}?(?:{KIN}|{CONDITION})"
            r"(?! (?:process|component|class|node|element|that|in the|where|to\b))"
        ),
        "i have been coding for ten years": (
            rf"i have (?:been |worked |used |lived |written ).*\b(?:for (?:about |over |almost |nearly )?(?:{NUMBER}|"
            r"an?) (?:years?|decades?)|for years|since (?:19|20)\d\d)"
        ),
        "i play the cello": (
            rf"{SPEAKER}(?:play|collect|practi[cs]e|train at|go \w+ing (?:on|every))(?! (?:around|with)\b)"
        ),
        "i changed my editor to zed": rf"(?:{SPEAKER}(?:have )?)?(?:switched|changed) my {WORD}?{ATTRIBUTE} to",
        "i have never used rust": r"i have never (?:used|written|worked with|touched|learned)",
        "i do not eat meat": (
            rf"(?:{I_DO_NOT}|{SPEAKER}can not )(?:eat|drink|drive|smoke|speak|swim|digest|wear|consume|own|cook|fly|"
            r"work (?:on )?(?:\w+days?|weekends|after|before|evenings|nights)|"
            r"have (?:an? )?(?:car|oven|dairy|gluten|\w+ licen[cs]e))"
        ),
        "my daughter has a cashew allergy": (
            rf"my {WORD}{{0,2}}?{KIN}(?:'s \w+)?(?: \w+)? {ADVERBS}{STATIVE}{NOT_TEMPORARY}"
        ),
    },
    personal=True,
)

PERSONAL_PREFERENCES = make_rule(
    "preference",
    {
        "i prefer tabs": rf"{SPEAKER}(?:would {ADVERBS})?prefer{_NOT_THIS_WORK}",
        "i prefer the train to flying": rf"{SPEAKER}(?:prefer|like) the(?=.* (?:over|to|when|on|for) )",
        "i love hiking": rf"{SPEAKER}(?:do |tend to |try to )?{_LIKING}{_NOT_THIS_WORK}",
        "i do not like spoilers": (
            rf"{I_DO_NOT}(?:{_LIKING}|do well|trust|tolerate|mind|want(?=.*\b(?:ever|any|in my|again)\b))"
            rf"{_NOT_THIS_WORK}"
        ),
        "i would rather walk than drive": rf"i would {ADVERBS}rather(?=.* (?:than|not) )",
        "i find long answers tiring": (
            rf"{SPEAKER}find(?! (?:that|the|a|an|no|nothing|myself)\b)"
            r"(?=.* (?:too|very|more|most|\w+(?:ing|ive|ful|ous|able|ible|ant|ent|ic|al)|easier|harder|hard|easy)\b)"
        ),
        "not a fan of orms": r"(?:not )?(?:an? )?(?:big |huge )?fan of",
        "i am keen on chess": (
            rf"{I_AM}(?:an? (?:\w+ )?fan of|into|(?:(?<=not )interested|uninterested|keen|passionate|fascinated|"
            r"averse|opposed|committed|drawn|(?:un)?comfortable|sensitive|afraid|scared|terrified|fond|particular|"
            r"picky|obsessed|against|dedicated|conscious|enthusiastic|adamant|partial|unwilling)"
            rf" (?:in|on|about|by|to|with|of)){_NOT_THIS_WORK}"
        ),
        "i have a strong aversion to crowds": (
            rf"{SPEAKER}(?:have (?:an? |no |zero |little )(?!\w+ (?:with|in|of|for) ){WORD}{{0,3}}?"
            r"(?:aversion|objection|"
            r"bias|interest|preference|dislike|passion|patience|tolerance|desire|distaste|policy|love|disdain|"
            r"appreciation)|get (?:\w+ ?sick|bored|anxious|overwhelmed|migraines))"
        ),
        "i always book aisle seats": (
            r"i (?:\w+ly )?(?:always|never|only|usually|normally|typically|generally|exclusively|strictly|rarely|"
            rf"mostly|tend to) {ADVERBS}(?!{PERCEIVING}\b|have\b|want (?:to (?:know|see|ask|check)|the)\b|need\b)[a-z]+"
        ),
        "i follow a vegan diet": (
            rf"{SPEAKER}(?:follow|adhere to|keep|maintain) (?:an? )?{WORD}{{0,4}}?"
            r"(?:diet|lifestyle|kosher|halal|routine)"
        ),
        "i never watch horror films": rf"{I_DO_NOT}{_LIVING}(?! (?:the|that|you)\b)",
        "my favourite food is ramen": (
            r"my (?:\w+ )?(?:favou?rite|preferred|go-to|usual|least favou?rite|preference)"
            rf"\b{WORD}{{0,4}}? ?.*?(?:is|are)"
        ),
        "zed is my main editor": (
            rf"{WORD}{{1,4}}(?:is|are) my (?:\w+ )?(?:favou?rite|preferred|go-to|main|daily|default|usual)"
        ),
        "strong perfume gives me headaches": (
            rf"{WORD}{{1,4}}(?:drives? me \w+|annoys? me|gives? me (?:headaches|migraines)|"
            r"makes? me (?:sick|ill|anxious)|works? best for me)"
        ),
    },
    personal=True,
)

PERSONAL_ATTRIBUTES = make_rule(
    "fact",
    {
        "my time zone is cet": (
            rf"my (?!{ABOUT_THE_CONVERSATION} (?:is|are)\b){WORD}{{0,3}}?{ATTRIBUTE}(?: of choice| at \w+)? "
            rf"{ADVERBS}(?:is|are|runs|has changed|changed){NOT_TEMPORARY}"
        ),
        "i use neovim": (
            rf"{SPEAKER}(?:use|code in|program in|develop (?:on|in)|write (?:mostly|mainly)|bank with)"
            r"(?! (?:the|a \w+ to)\b)"
        ),
    },
    personal=True,
    weak=True,
)

PERSONAL_CHANGES = make_rule(
    "fact",
    {
        "i moved to porto": (
            rf"{SPEAKER}(?:have )?{ADVERBS}(?:moved|relocated|switched|upgraded|transferred) "
            r"(?:house |back |over )?(?:to|from)"
            r"(?! (?:the (?!\w+ team)|branch|line|main\b))"
        ),
        "i joined initech": (
            rf"{SPEAKER}(?:have )?{ADVERBS}(?:joined|started at|left(?= [a-z]+(?: last| in|$))|"
            rf"changed my {WORD}?{ATTRIBUTE} to|(?:stopped|quit|gave up) \w+ing)"
        ),
        "i am on linux": (
            rf"{I_AM}(?:on|running|using) (?:an? )?(?:m\d )?(?:mac\w*|linux|windows|ubuntu|fedora|debian|arch|nixos|"
            r"wsl2?|android|iphone|apple silicon)"
        ),
        "i am using zed now": rf"{I_AM}using(?=.* (?:now|these days)\b)",
        "my home server runs debian": (
            rf"my (?!{ABOUT_THE_CONVERSATION}\b){WORD}{{1,3}}{ADVERBS}(?:lives?|runs?|(?:is|are) (?:called|named))"
        ),
    },
    personal=True,
    weak=True,
    named=True,
)
