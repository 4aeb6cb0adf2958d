"""The shapes of lasting statements, over lower-case clauses with their contractions spelled out."""

import re
from typing import NamedTuple

from memd.memories.topics import TOPICS
from memd.memories.vocabulary import ADVERBS, ATTRIBUTE, CONDITION, KIN, NUMBER, ROLE, any_of
from memd.protocol import Kind


class Rule(NamedTuple):
    kind: Kind
    pattern: re.Pattern[str]
    """It ends where the statement's object begins."""
    personal: bool
    """It is about the person, and so holds in every project."""
    weak: bool
    """A bug report can have the same shape."""
    named: bool
    """It counts only if it names something."""


def _rule(kind: Kind, *shapes: str, personal: bool = False, weak: bool = False, named: bool = False) -> Rule:
    return Rule(kind, re.compile(f"(?:{'|'.join(shapes)})(?![\\w'])"), personal, weak, named)


_A = ADVERBS
_I = f"i {_A}"
_I_AM = f"(?:i {_A})?am {_A}(?:not )?{_A}"
_I_DO_NOT = f"i {_A}(?:do not|never|will not|no longer) {_A}(?:ever )?"
_WE = f"(?:we|(?:the|our|my) (?:\\w+ )?team) {_A}"
_WORDS = r"(?:[\w./'@+#-]+ )"
_LIKING = any_of(
    r"""like love enjoy adore hate dislike detest despise loathe avoid refuse favou?r value prioriti[sz]e appreciate
    care_(?:about|for) believe_in insist_on steer_clear stay_away gravitate lean_towards? thrive struggle_with opt_for
    stick_(?:to|with) swear_by can_not_(?:stand|bear|tolerate|abide|handle) object_to oppose support_only abstain
    (?:learn|work|focus|study|think|absorb_\w+)_(?:best|better|most)"""
)
_NOT_THIS_WORK = r"(?! (?:the (?!idea of)|where|how the|what|that|your|you\b|to (?:know|see|add|ask|understand|get)\b))"
_LIVING = any_of(
    r"""eat drink drive cook wear smoke speak read watch play listen travel fly commute cycle ride swim own shop buy
    purchase consume follow work use take exercise celebrate observe practi[cs]e attend participate support book stay
    pay visit code write engage"""
)
_PERCEIVING = any_of(
    r"""get got see saw seen hear\w* forget forgot know knew thought said told asked meant wanted noticed understood
    end_up seem have_to had did was been mind reach\w* receiv\w* mess confus\w* wonder\w* need_(?:you|to|the|a)
    \w+ed(?<!eed)"""
)
_STATIVE = any_of(
    r"""is are has have runs? uses? lives? listens? works? speaks? owns? supports? targets? requires? needs? deploys?
    ships? goes go expires? starts? ends? lasts? happens? holds? stores? sits? handles? serves? takes? allows? does
    can_not moved changed depends? comes? talks? belongs? loves? likes? hates? prefers? eats? must rotates? resets? only
    closes? opens? freezes? manages? maintains? reviews? approves?"""
)
_NOT_PASSING = r"(?! (?:not |still |now )?(?:\w+ing\b(?! (?:on|in) )|done|ready|fine|ok|good|great|here|back|up\b|gone|late|busy|out\b|too\b|a mess|that|to\b|about|how|why|what|whether|open\b|green|merged|attached|finished|asleep|away|sick))"
_ABOUT_THE_TALK = any_of(
    r"""question guess point concern idea bad mistake fault understanding thinking plan hunch theory suspicion worry
    issue problem request take impression assumption suggestion answer tests? code changes? pr commit branch build
    output input function script query error fix attempt diff message prompt first last next"""
)
_LOCATING = any_of(
    r"""(?:runs?|listens?)_(?:on|at|in|every|nightly|daily|behind|under) (?:lives?|sits?)_(?:in|at|on|under|behind)
    (?:is|are)_(?:\w+ly_|all_|now_|always_)?(?:hosted|deployed|stored|kept|located|written|owned|maintained|managed|called|generated|pinned|frozen|served|built|cut|rotated|capped|limited|backed_up)_?(?:on|at|in|by|under|to|from|with|every|via)?
    (?:is|are)_(?:now_)?(?:on_port|read-only|deprecated|off[_-]limits|the_source_of_truth|due) (?:has_|have_)?moved_to
    belongs?_to owns maintains expires?_(?:on|in|after|every) (?:goes|go)_(?:out|through|live)
    resets?_(?:every|at|on)"""
)
_CHOOSING = any_of(
    r"""chose chosen picked settled_on opted standardi[sz]ed(?:_on)? adopted voted landed_on committed_to ruled_out
    went_with gone_with ended_up_(?:going_with|choosing|picking) made_the_(?:call|decision) signed_off_on"""
)
_CHANGING = any_of("switched migrated moved replaced renamed dropped ditched deprecated upgraded stopped_using swapped")
_ORDER = rf"(?!{_PERCEIVING}\b|(?:the|a|an|on|in|at|when|again|ever again|null|true|false|happy|nice|good|fun|ending)\b|\w+[^s\W]s\b|\w+ing\b(?<!bring)(?<!ping))[a-z-]+"
_FEATURE = r"(?!(?:show|display|render|redirect|hide|return|open|expand|highlight|enable|disable) (?:the|a|an|null|true|false|\d+)\b)"
_PLEASE = r"(?:(?:please|you (?:should|must|can|need to|have to)|(?:make|be) sure (?:to|you|that you)|remember to|i (?:want|need|expect|would like) you to|try to) )?"

RULES = (
    _rule(
        "open_item",
        r"(?:(?:we|i|someone|somebody) )?still (?:needs? to|have to|has to|have got to|owe|have not|need an?)",
        r"remind (?:me|us) (?!(?:what|how|why|where|which|who|of|again)\b)(?:[\w ]{1,25}? )?(?:to|about|that)",
        r"do not let (?:me|us) forget(?= \w+ \w+)",
        r"(?:(?:we|i) (?:are|am|have) )?(?:shelv|park|defer+|postpon|tabl|punt|putt)(?:ing|ed)"
        r"(?: on| off)?(?=.* (?:till?|until|for now|for later|to next) ?)",
        rf"(?!it\b){_WORDS}{{1,7}}(?:can wait (?:till?|until)|(?:will have|has) to wait|(?:has|have) yet to|"
        r"remains? to be (?:done|built|written)|(?:is|are) (?:postponed|deferred|on hold|left for))",
        r"(?:put|add) (?=.* (?:on|to) (?:the|my|our) (?:backlog|to-?do list)$)\w+",
        r"(?:i|we) (?:still )?(?:owe|(?:have )?promised)",
        rf"{_WORDS}{{1,6}}(?:is|are) still (?:outstanding|unresolved|to be done|on (?:my|our|the)"
        r" (?:list|plate|backlog))",
        rf"{_WORDS}{{1,6}}still (?:needs?|has|have) (?:to be \w+|\w+ing)",
    ),
    _rule(
        "decision",
        rf"(?:{_WE}|i {_A})?(?:have |has |had )?{_A}(?:decided|agreed|settled on|landed on|opted|"
        r"standardi[sz]ed on|made (?:up (?:my|our) minds?|the call))"
        r"(?! (?:with|nothing|to (?:just|try|look|ask|check|see|re(?:run|start)|have|wait)\b))",
        rf"(?!it\b){_WORDS}{{1,5}}(?:(?:was|were|has been) (?:chosen|picked|selected|adopted|approved)"
        r" (?:to|for|as|over)|won (?:out )?over)",
        r"(?:the|our) (?:agreed |final )?plan is to(?=.* (?:keep|stay|move|migrate|drop)\b)",
        rf"{_WE}(?:have |has |had )?{_A}{_CHOOSING}",
        r"(?:the|our|my) (?:final )?(?:decision|consensus) (?:is|was)(?= (?:to|that) )",
        r"it (?:was|has been) (?:decided|agreed)",
        rf"(?:we are|we will|we will be|let us) {_A}(?:going with|go with|stick(?:ing)? (?:with|to)|"
        r"standardi[sz](?:e|ing) on|settl(?:e|ing) on|staying (?:on|with)|adopt(?:ing)?)(?! the (?:plan|default))"
        r"(?=.* .* )",
    ),
    _rule(
        "decision",
        rf"{_WE}(?:have |has )?{_A}{_CHANGING}",
        rf"(?:we are|we will|we will be|we are going to) {_A}(?:not )?(?:use|keep(?:ing)?|switch(?:ing)?|"
        r"mov(?:e|ing)|migrat(?:e|ing)|dropping|drop|replac(?:e|ing)|supporting|support|going with)",
        rf"(?:let us|i am|i will|i have) {_A}(?:go with|going with|chosen|stick(?:ing)? with|(?:use|switch to)"
        r"(?=.* (?:for (?:all|every|the|our)|as (?:the|our)) ))",
        rf"(?:i {_A}(?:chose|picked|went with)|going with|sticking with)",
        named=True,
        weak=True,
    ),
    _rule(
        "fact",
        r"my (?:\w+ )?name is|(?:you can |just )?call me(?= \w+(?: \w+)?(?:$|,| from now| instead| now))"
        rf"(?! (?:a|an|back|when|later|tomorrow|if)\b)|(?:everyone|people) calls? me|{_I}go by",
        rf"{_I_AM}(?:an?|the) (?!(?:bit|little|lot|few|tad|fan|big fan|huge fan|idiot|mess)\b)"
        rf"(?:{_WORDS}{{0,4}}?(?:{ROLE}|beginner|novice|expert|user|person|parent|mother|father|mum|mom|dad|vegan|"
        rf"vegetarian|customer|member|citizen|native|speaker|\w{{3,}}(?:er|ist|ian|or)|\w+-year-old))",
        rf"{_I_AM}(?:allergic|vegan|vegetarian|pescatarian|diabetic|coeliac|celiac|dyslexic|autistic|"
        r"colou?r[ -]?blind|red-green|blind|deaf|hard of hearing|left[ -]handed|pregnant|married|retired|"
        r"self-employed|sober|teetotal|muslim|jewish|hindu|\w+[ -]intolerant|intolerant|gluten[ -]free|based|"
        r"located|living in|from(?! the)|fluent|new to|responsible for|in charge of|prone to|training for|"
        r"studying(?! th)|learning(?! (?:that|how))|\d\d(?= years|$| now)|(?:on|in|part of)"
        rf" the {_WORDS}{{1,3}}team|on (?:an? )?{_WORDS}{{0,2}}(?:diet|plan|tier|medication|call every)|(?:in|on)"
        rf" (?:the )?(?:\w+ time|utc|gmt|[a-z]{{1,2}}[sde]t\b)|off (?:on|every))",
        rf"(?:{_I}|we {_A})(?:live|reside) (?:in|on|near|at|with|alone|outside)|{_I}(?:grew up|was born|speak|"
        r"commute|teach|report to|speciali[sz]e in|majored|graduated|volunteer|suffer from|turned \d\d|"
        r"got (?:married|promoted)|was (?:promoted|diagnosed)|have been (?:promoted|diagnosed)|became an?|"
        r"drive an?|own|wear|(?:have )?(?:started|got) a new (?:job|role))",
        rf"{_I}(?:work|am working|started working|freelance) (?:as|at|for|from|in|remotely|part[ -]time|"
        rf"full[ -]time|nights?|weekends|shifts|\w+days?|{NUMBER}|mostly|mainly|(?<=work )(?:on|with))",
        rf"{_I}(?:run|manage|lead|maintain|head|coach) (?:an?|the|our|my)"
        rf" {_WORDS}{{0,3}}?(?:team|company|business|shop|bakery|studio|agency|startup|restaurant|cafe|clinic|"
        r"group|department|library|project|lab|store|club)",
        rf"i {_A}have (?:got )?{_A}(?:an? |no |{NUMBER} )?{_WORDS}{{0,3}}?(?:{KIN}|{CONDITION})"
        r"(?! (?:process|component|class|node|element|that|in the|where|to\b))",
        rf"i have (?:been |worked |used |lived |written ).*\b(?:for (?:about |over |almost |nearly )?(?:{NUMBER}|"
        r"an?) (?:years?|decades?)|for years|since (?:19|20)\d\d)",
        rf"{_I}(?:play|collect|practi[cs]e|train at|go \w+ing (?:on|every))(?! (?:around|with)\b)",
        rf"(?:{_I}(?:have )?)?(?:switched|changed) my {_WORDS}?{ATTRIBUTE} to",
        r"i have never (?:used|written|worked with|touched|learned)",
        rf"(?:{_I_DO_NOT}|{_I}can not )(?:eat|drink|drive|smoke|speak|swim|digest|wear|consume|own|cook|fly|"
        r"work (?:on )?(?:\w+days?|weekends|after|before|evenings|nights)|"
        r"have (?:an? )?(?:car|oven|dairy|gluten|\w+ licen[cs]e))",
        rf"my {_WORDS}{{0,2}}?{KIN}(?:'s \w+)?(?: \w+)? {_A}{_STATIVE}{_NOT_PASSING}",
        personal=True,
    ),
    _rule(
        "preference",
        rf"{_I}(?:would {_A})?prefer{_NOT_THIS_WORK}",
        rf"{_I}(?:prefer|like) the(?=.* (?:over|to|when|on|for) )",
        rf"{_I}(?:do |tend to |try to )?{_LIKING}{_NOT_THIS_WORK}",
        rf"{_I_DO_NOT}(?:{_LIKING}|do well|trust|tolerate|mind|want(?=.*\b(?:ever|any|in my|again)\b)){_NOT_THIS_WORK}",
        rf"i would {_A}rather(?=.* (?:than|not) )",
        rf"{_I}find(?! (?:that|the|a|an|no|nothing|myself)\b)"
        r"(?=.* (?:too|very|more|most|\w+(?:ing|ive|ful|ous|able|ible|ant|ent|ic|al)|easier|harder|hard|easy)\b)",
        r"(?:not )?(?:an? )?(?:big |huge )?fan of",
        rf"{_I_AM}(?:an? (?:\w+ )?fan of|into|(?:(?<=not )interested|uninterested|keen|passionate|fascinated|"
        r"averse|opposed|committed|drawn|(?:un)?comfortable|sensitive|afraid|scared|terrified|fond|particular|"
        r"picky|obsessed|against|dedicated|conscious|enthusiastic|adamant|partial|unwilling)"
        rf" (?:in|on|about|by|to|with|of)){_NOT_THIS_WORK}",
        rf"{_I}(?:have (?:an? |no |zero |little )(?!\w+ (?:with|in|of|for) ){_WORDS}{{0,3}}?(?:aversion|objection|"
        r"bias|interest|preference|dislike|passion|patience|tolerance|desire|distaste|policy|love|disdain|"
        r"appreciation)|get (?:\w+ ?sick|bored|anxious|overwhelmed|migraines))",
        r"i (?:\w+ly )?(?:always|never|only|usually|normally|typically|generally|exclusively|strictly|rarely|"
        rf"mostly|tend to) {_A}(?!{_PERCEIVING}\b|have\b|want (?:to (?:know|see|ask|check)|the)\b|need\b)[a-z]+",
        rf"{_I}(?:follow|adhere to|keep|maintain) (?:an? )?{_WORDS}{{0,4}}?(?:diet|lifestyle|kosher|halal|routine)",
        rf"{_I_DO_NOT}{_LIVING}(?! (?:the|that|you)\b)",
        r"my (?:\w+ )?(?:favou?rite|preferred|go-to|usual|least favou?rite|preference)"
        rf"\b{_WORDS}{{0,4}}? ?.*?(?:is|are)",
        rf"{_WORDS}{{1,4}}(?:is|are) my (?:\w+ )?(?:favou?rite|preferred|go-to|main|daily|default|usual)",
        rf"{_WORDS}{{1,4}}(?:drives? me \w+|annoys? me|gives? me (?:headaches|migraines)|"
        r"makes? me (?:sick|ill|anxious)|works? best for me)",
        personal=True,
    ),
    _rule(
        "fact",
        rf"my (?!{_ABOUT_THE_TALK} (?:is|are)\b){_WORDS}{{0,3}}?{ATTRIBUTE}(?: of choice| at \w+)? {_A}(?:is|are|"
        rf"runs|has changed|changed){_NOT_PASSING}",
        rf"{_I}(?:use|code in|program in|develop (?:on|in)|write (?:mostly|mainly)|bank with)(?! (?:the|a \w+ to)\b)",
        personal=True,
        weak=True,
    ),
    _rule(
        "fact",
        rf"{_I}(?:have )?{_A}(?:moved|relocated|switched|upgraded|transferred) (?:house |back |over )?(?:to|from)"
        r"(?! (?:the (?!\w+ team)|branch|line|main\b))",
        rf"{_I}(?:have )?{_A}(?:joined|started at|left(?= [a-z]+(?: last| in|$))|"
        rf"changed my {_WORDS}?{ATTRIBUTE} to|(?:stopped|quit|gave up) \w+ing)",
        rf"{_I_AM}(?:on|running|using) (?:an? )?(?:m\d )?(?:mac\w*|linux|windows|ubuntu|fedora|debian|arch|nixos|"
        r"wsl2?|android|iphone|apple silicon)",
        rf"{_I_AM}using(?=.* (?:now|these days)\b)",
        rf"my (?!{_ABOUT_THE_TALK}\b){_WORDS}{{1,3}}{_A}(?:lives?|runs?|(?:is|are) (?:called|named))",
        personal=True,
        weak=True,
        named=True,
    ),
    _rule(
        "preference",
        rf"{_PLEASE}(?:always|never(?: ever)?|do not ever|under no circumstances) {_A}{_FEATURE}{_ORDER}",
        r"(?:stop|quit) (?!(?:running|working|polling|watching|everything|trying)\b)\w+ing",
        r"(?:prefer|favou?r)(?=.* (?:over|to|rather than|instead of) )",
        r"(?:do not|no) (?=.*\b(?:in any project|whenever|when (?:we|i|you)|ever)\b)\w+",
        r"(?:remember to|make sure to|ask me|check with me)(?=.*\b(?:every|all|any|before \w+ing)\b)",
        r"default to(?=.* (?:when|for|unless) )",
        rf"{_WE}(?:always|never|only|usually|normally|prefer|avoid|follow|require|"
        r"do not (?:ever )?(?:use|allow|do|commit|deploy|merge|support|mock|write|ship))"
        rf"(?! (?:{_PERCEIVING}|have|need|want)\b)",
        rf"{_WE}use(?! (?:the|a|an|to) (?!.* (?:for|convention|style|format)\b))",
        rf"(?!the (?:button|page|modal|function|field|input|list|form|\w+bar)\b){_WORDS}{{1,5}}must (?:always|"
        r"never|not ever)",
        rf"(?!the ){_WORDS}{{0,3}}\w+s (?:should|are|have to|need to) (?:always|never)"
        r"(?! (?:be )?(?:visible|shown|\w+ing)\b)",
        r"(?:all|every|each|any) (?:new |public |our )?(?:prs?|pull requests?|commits?|commit messages?|code|"
        r"migrations?|endpoints?|functions?|releases?|changes?|tests?|modules?|services?|deploys?|branch\w*|"
        rf"files?|docs) {_WORDS}{{0,3}}?(?:must|needs?|has to|have to|requires?|go(?:es)? through)",
        r"(?:no|do not (?:use|add)|only use|use|avoid)(?=.* (?:in|for|across) (?:this|our|any|my|all)"
        r"(?: of my| my)? (?:repo\w*|projects?|code ?base)\b|.*\bever$|.*\banywhere$)",
    ),
    _rule(
        "fact",
        rf"our (?!{_ABOUT_THE_TALK} (?:is|are)\b){_WORDS}{{1,4}}?{_A}{_STATIVE}{_NOT_PASSING}",
        rf"{_WE}(?:deploy|release|ship|host|target|support|store|keep|track|run|manage|bill|operate|sell|pin|tag|"
        rf"name|squash|rebase|are (?:an?|based|hosted)|have (?:an? |{NUMBER} )?{_WORDS}?{KIN})(?! into)",
        r"(?!(?:it|there|you|i|we|he|she|which|make|let|check|ensure|so|see|verify|test)"
        rf"\b){_WORDS}{{1,5}}?{_A}{_LOCATING}",
        r"(?:this|the) (?:repo\w*|project|code ?base|monorepo) (?:uses|targets|follows|requires|supports|is an?)",
        weak=True,
    ),
    _rule(
        "fact",
        rf"(?:we are|we are still) {_A}(?:on|using|running)",
        r"(?:the )?(?:prod\w*|staging|default|main|release|primary|base|api|on-?call|support|launch|project|"
        rf"sprint|team|rate|minimum|max\w*) {_WORDS}{{0,3}}?{ATTRIBUTE} {_A}(?:is|are){_NOT_PASSING}",
        weak=True,
        named=True,
    ),
)

INTENDING = re.compile(
    rf"(?:(?:at some point|eventually|later(?: on)?|next \w+|tomorrow|(?:before|after) [\w ]{{1,25}})"
    rf",? )?(?:(?:we|i|someone) {_A}(?:will )?(?:needs? to|should|have to|has to|must|ought to|want to|plan to|"
    r"will have to|owe)|"
    r"(?:we|i) will (?:revisit|deal with|come back to|tackle|handle)|need to|(?:do not forget|remember) to|"
    r"let us (?:revisit|come back to|postpone|defer|park|leave|tackle|deal with)|(?:park|postpone|defer)(?:ing)?)\b"
)
STANDING = re.compile(
    r"\b(?:from now on|from here on|going forward|moving forward|as a rule|(?:in|for)"
    r" (?:all |any )?future(?! (?:reference|use))|no exceptions|at all times|"
    r"(?:before|after|with|for|on) (?:every|each) (?:commit|push|pr|merge|release|deploy|change|edit|reply|answer))\b"
)
CONDITIONAL_RULE = re.compile(
    r"(?:whenever|every time|each time|any ?time) (?:you|i (?:ask|say|paste|give|send|share|mention))"
    r" (?!.*, (?:it|i|the|we)\b)|"
    r"(?:if|when|before|after) (?:(?:you |\w+ing ).*\b|.*, )(?:always|never)\b(?! (?:get|\w+s)\b)|"
    r"when (?:i say|i ask for|you (?:write|give|show|suggest|answer|reply|explain|review|commit|add|create|open)|"
    r"(?:writing|reviewing|answering|explaining|suggesting)) .*,|"
    r"before (?:you )?(?:commit|push|merg|open|releas|deploy)\w*(?: \w+){0,3}, always|"
    r".* (?:whenever|every time|each time) you \w+"
)
DESCRIBING = re.compile(rf"^{_WORDS}{{1,6}}?{_A}{_STATIVE}{_NOT_PASSING}\b")
EMPTY_IT = re.compile(
    r"it (?:when|if|(?:was|has been) (?:decided|agreed)|\w+ (?:to|when))\b|that (?:we|i|the|all|our|every)\b"
)
NAME = re.compile(r"(?<=[ (])(?!I\b)[A-Z]|\d|`|\w[./_]\w")
TOOL = re.compile(rf"\b(?:{'|'.join(re.escape(word) for topic in TOPICS for word in topic.members.split())})s?\b")
