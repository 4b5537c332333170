"""What a typed password or one-time code looks like."""

import re

WORD = re.compile(r"[!#-&(-~][!-~]*")
_COUNTED = (
    r"[-.,:/]?\d| ?(?:자리|글자|digits|char|times|min|sec|원(?!래)|만 ?원)|[자회번분초년월일개시]"
)
DIGIT_CODE = re.compile(
    rf"(?<![\w.,/-])(?:\d{{3}}[- ]\d{{3}}|\d(?: \d){{2,7}}|\d{{3,8}})(?!{_COUNTED})", re.ASCII
)
TWO_DIGITS = re.compile(rf"\d\d(?!{_COUNTED}|[-~%]| ?[가-힣]?[번회자])")
_STATE = re.compile(
    r"wrong|incorrect|invalid|correct|lost|weak|reset|gone|fine|ok|okay|safe|secure|what|error"
    r"|thanks|cancel|must|should|at|not|the|ars|app|web|sms|(?:lock|block|expir|chang|requir|reject|hack|leak|compromis)ed|forgotten|stolen"
    r"|missing|working|failing|expiring"
)
# Words that carry the sentence on, and so end a passphrase.
_GRAMMAR = re.compile(
    r"a|an|and|or|but|so|if|the|to|for|on|in|at|of|with|from|by|as|is|was|it|its|i|im|my|you|your"
    r"|we|this|that|which|can|could|do|does|did|not|no|too|very|still|now|being|been|please|pls"
    r"|must|should|be|has|have|will|thanks?|id|user(?:name)?|login|email|\w+'\w+"
)
_PLACEHOLDERS = frozenset({"null", "none", "true", "false", "[secret]", "secret]"})


def is_placeholder(word: str) -> bool:
    return word.lower() in _PLACEHOLDERS or not any(map(str.isalnum, word))


def is_state(word: str) -> bool:
    """What follows "my password is" when it is not the password."""
    return _STATE.fullmatch(word.lower()) is not None


def is_grammar(word: str) -> bool:
    return _GRAMMAR.fullmatch(word.lower()) is not None


def is_password_like(word: str) -> bool:
    if len(word) < 4 or word.startswith(("http://", "https://")) or is_placeholder(word):
        return False
    return re.search(r"[\d!@#$%^&*].|.[\d@#$%^&*]", word) is not None
