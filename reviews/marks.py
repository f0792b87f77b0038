"""How Baton knows its own words on a forge, whichever account the token belongs to."""

REPLY_MARK = "<!-- baton -->"  # starts every reply
STATUS_CONTEXT = "baton/review"  # names its commit status
