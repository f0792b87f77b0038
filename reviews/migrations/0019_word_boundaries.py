"""Search finds the parts of names and paths, and words in scripts that have no spaces.

PostgreSQL's parser keeps a path whole, drops what looks like a tag, and leaves it to the locale to say what a letter
is. So these functions hand it nothing but lower-case words and spaces, and name every class of characters themselves.
The index of comments and the table of issues' words hold their results: a migration that changes one must make both
again.
"""

from collections.abc import Iterable

import django.contrib.postgres.indexes
import django.contrib.postgres.search
from django.db import migrations, models
from django.db.models.functions import Left

# Thai, Lao, Tibetan, Burmese, Khmer, Tai, Korean, Japanese and Chinese.
UNSPACED = (
    r"\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ecf\u0edc-\u0edf\u0f40-\u0fbc\u1000-\u103f\u1050-\u109d\u1100-\u11ff"
    r"\u1780-\u17d3\u1950-\u19cf\u1a20-\u1a7f\u3005-\u3007\u3041-\u309a\u309d-\u309f\u30a1-\u30fa\u30fc-\u31ff"
    r"\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7ff\uf900-\ufaff\U00020000-\U0003ffff"
)
# With symbols and emoji.
PUNCTUATION = (
    r"\x01-\x1f\x21-\x2f\x3a-\x40\x5b-\x60\x7b-\x7f"
    r"\u0080-\u00bf\u00d7\u00f7\u02c2-\u02c5\u02d2-\u02df\u055a-\u055f\u0589-\u058f\u05be\u05c0\u05c3\u05f3\u05f4"
    r"\u0600-\u060f\u061b-\u061f\u066a-\u066d\u06d4\u0964\u0965\u0970\u09f3\u0e3f\u0e4f\u0e5a\u0e5b\u0f01-\u0f17"
    r"\u0f3a-\u0f3d\u104a-\u104f\u10fb\u1360-\u1368\u166e\u1680\u17d4-\u17db\u1800-\u180a\u2000-\u2bff\u2e00-\u3004"
    r"\u3008-\u3020\u3030\u303d-\u303f\u30a0\u30fb\u3200-\u33ff\u4dc0-\u4dff\ue000-\uf8ff\ufd3e\ufd3f\ufe10-\ufe6f"
    r"\uffe0-\uffff\U0001d000-\U0001d3ff\U0001f000-\U0001fbff\U000e0000-\U0010ffff"
)
INVISIBLE = r"\u00ad\u034f\u200c-\u200f\u2060\ufe00-\ufe0f\ufeff\U000e0100-\U000e01ef"
NO_ACCENTS = r"\x01-\u02ff\u0370-\u0482\u1100-\u11ff\u3041-\u3096\u30a1-\u9fff\uac00-\ud7ff"
SMALL = r"a-z\u00df-\u00f6\u00f8-\u00ff\u03ac-\u03ce\u0430-\u045f"
CAPITAL = r"A-Z\u00c0-\u00d6\u00d8-\u00de\u0386-\u03ab\u0400-\u042f"
# Of Latin, Greek, Cyrillic and Armenian, for a database whose locale knows the cases of ASCII alone.
CAPITALS = [c for c in map(chr, [*range(0xC0, 0x557), *range(0x1E00, 0x2000)]) if c != c.lower()]


def literal(characters: Iterable[str]) -> str:
    return "unistr('" + "".join(f"\\{ord(character):04x}" for character in characters) + "')"


PURE = "LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE"
# For those that call others, since a restore builds indexes with an empty path. The cost steers plans to the indexes.
CALLING = f"{PURE} COST 1000 SET search_path FROM CURRENT"

FUNCTIONS = rf"""
-- One form of each character, and spaces around each run of an unspaced script.
CREATE FUNCTION reviews_plain(t text) RETURNS text {PURE} AS $$
BEGIN
    IF octet_length(t) = length(t) THEN
        RETURN t;
    END IF;
    -- The trade mark sign would join its word as TM, and the other would become 18 letters.
    t := regexp_replace(t, '[\u2122\ufdfa]', ' ', 'g');
    -- Sorting a run of accents takes quadratic time, so an invisible mark breaks up whatever may be one.
    t := regexp_replace(t, '[^{NO_ACCENTS}]{{64}}', '\&' || chr(847), 'g');
    IF t IS NOT NFKC NORMALIZED THEN
        t := left(normalize(t, NFKC), 60000);  -- it may have grown several times over
    END IF;
    t := regexp_replace(t, '[{INVISIBLE}]+', '', 'g');
    t := regexp_replace(t, '([{UNSPACED}])\u200b', '\1', 'g');
    RETURN regexp_replace(t, '[{UNSPACED}]+', ' \& ', 'g');
END $$;

-- Plain text with spaces inside names such as OrderService, HTTPServer, sha256 and v2.
CREATE FUNCTION reviews_parted(t text) RETURNS text {PURE} AS $$
BEGIN
    t := regexp_replace(t, '([{SMALL}0-9])([{CAPITAL}])', '\1 \2', 'g');
    t := regexp_replace(t, '([A-Z])([A-Z](?:[a-rt-z]|s[a-z]))', '\1 \2', 'g');
    IF t ~ '[A-Za-z][0-9]' THEN
        t := regexp_replace(replace(t, '_', ' ') COLLATE "C", '\m([A-Za-z]{{3,20}}|[Vv])([0-9]+)\M', '\1 \2', 'g');
    END IF;
    RETURN t;
END $$;

-- Plain text as lower-case words, with one space between them.
CREATE FUNCTION reviews_spaced(t text) RETURNS text {PURE} AS $$
BEGIN
    IF octet_length(t) = length(t) THEN
        RETURN btrim(regexp_replace(lower(t COLLATE "C"), '[^a-z0-9]{{2,}}|[^a-z0-9 ]', ' ', 'g'));
    END IF;
    t := lower(t);
    IF lower(chr(201)) = chr(201) AND t ~ '[\u00c0-\u0556\u1e00-\u1fff]' THEN
        t := translate(t, {literal(CAPITALS)}, {literal(c.lower()[0] for c in CAPITALS)});
    END IF;
    -- Final sigma, the dotted and dotless i, and sharp s, whose cases do not pair off.
    t := replace(replace(replace(t, chr(962), chr(963)), chr(305), 'i'), 'i' || chr(775), 'i');
    t := replace(t, chr(223), 'ss');
    RETURN btrim(regexp_replace(t, '[ {PUNCTUATION}]{{2,}}|[{PUNCTUATION}]', ' ', 'g'));
END $$;

-- Of spaced text: the stems of its words, and in an unspaced script each character and each pair of neighbours.
CREATE FUNCTION reviews_lexemes(t text) RETURNS tsvector {PURE} AS $$
DECLARE
    grams text;
BEGIN
    IF octet_length(t) = length(t) OR t !~ '[{UNSPACED}]' THEN
        RETURN strip(to_tsvector('english', t));
    END IF;
    -- abc becomes a a ab b bc c c.
    grams := regexp_replace(regexp_replace(t, '[^{UNSPACED}]+', ' ', 'g'), '[^ ]', '\& \& \&', 'g');
    RETURN array_to_tsvector(string_to_array(btrim(grams), ' '))
        || strip(to_tsvector('english', regexp_replace(t, '[{UNSPACED}]+', ' ', 'g')));
END $$;

-- A text spaced as it stands, and also, where that differs, with its names parted and its markup gone.
CREATE FUNCTION reviews_readings(t text) RETURNS text[] {CALLING} AS $$
DECLARE
    plain text := reviews_plain(t);
    parted text := reviews_parted(regexp_replace(plain, '&#?[A-Za-z0-9]+;|</?[a-z]+>|%[0-9A-F][0-9A-F]', ' ', 'g'));
BEGIN
    IF parted = plain THEN
        RETURN ARRAY[reviews_spaced(plain)];
    END IF;
    RETURN ARRAY[reviews_spaced(plain), reviews_spaced(parted)];
END $$;

-- What the indexes hold.
CREATE FUNCTION reviews_words(t text) RETURNS tsvector {CALLING} AS $$
DECLARE
    readings text[] := reviews_readings(t);
BEGIN
    IF octet_length(t) > length(t) AND readings[2] IS NOT NULL THEN
        readings[2] := regexp_replace(readings[2], '[{UNSPACED}]+', ' ', 'g');  -- the first has them
    END IF;
    RETURN reviews_lexemes(array_to_string(readings, ' '));
END $$;

-- Whether a text has one of these spaced strings, or the stems of one of these phrases in their order.
CREATE FUNCTION reviews_holds(t text, strings text[], phrases text[]) RETURNS boolean {CALLING} AS $$
DECLARE
    readings text[] := reviews_readings(t);
    reading text;
    wanted text;
BEGIN
    FOREACH reading IN ARRAY readings LOOP
        FOREACH wanted IN ARRAY strings LOOP
            IF strpos(' ' || reading || ' ', wanted) > 0 THEN
                RETURN true;
            END IF;
        END LOOP;
    END LOOP;
    FOREACH reading IN ARRAY readings LOOP
        FOREACH wanted IN ARRAY phrases LOOP
            IF to_tsvector('english', reading) @@ phraseto_tsquery('english', wanted) THEN
                RETURN true;
            END IF;
        END LOOP;
    END LOOP;
    RETURN false;
END $$;
"""
DROP = """
DROP FUNCTION reviews_holds, reviews_words, reviews_readings, reviews_lexemes, reviews_spaced, reviews_parted,
    reviews_plain
"""

ROW = """
    NEW.id, NEW.company_id,
    reviews_words(NEW.title || ' ' || left(NEW.description, 50000)) || array_to_tsvector(ARRAY[' ' || NEW.company_id])
"""
KEEP_WORDS = f"""
CREATE FUNCTION reviews_keep_words() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO reviews_issuewords (issue_id, company_id, words) VALUES ({ROW})
    ON CONFLICT (issue_id) DO UPDATE SET words = excluded.words;
    RETURN NULL;
END $$;

CREATE TRIGGER words_of_new AFTER INSERT ON reviews_issue FOR EACH ROW EXECUTE FUNCTION reviews_keep_words();
CREATE TRIGGER words_of_edited AFTER UPDATE OF title, description ON reviews_issue FOR EACH ROW
    WHEN (OLD.title <> NEW.title OR OLD.description <> NEW.description) EXECUTE FUNCTION reviews_keep_words();

INSERT INTO reviews_issuewords (issue_id, company_id, words) SELECT {ROW} FROM reviews_issue AS new;
"""


class Migration(migrations.Migration):
    dependencies = [
        ("reviews", "0018_origins"),
    ]

    operations = [
        migrations.RemoveIndex(model_name="comment", name="comment_words"),
        migrations.RemoveIndex(model_name="issue", name="issue_words"),
        migrations.RunSQL([FUNCTIONS], DROP),
        migrations.AddIndex(
            model_name="comment",
            index=django.contrib.postgres.indexes.GinIndex(
                models.Func(
                    models.Func(Left("body", 50000), function="reviews_words"),
                    models.Func(
                        "company_id", template="array_to_tsvector(ARRAY[' ' || coalesce(%(expressions)s::text, '')])"
                    ),
                    arg_joiner=" || ",
                    output_field=django.contrib.postgres.search.SearchVectorField(),
                    template="(%(expressions)s)",
                ),
                name="comment_words",
            ),
        ),
        migrations.CreateModel(
            name="IssueWords",
            fields=[
                (
                    "issue",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=models.DO_NOTHING,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="reviews.issue",
                    ),
                ),
                (
                    "company",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=models.PROTECT,
                        related_name="+",
                        to="reviews.company",
                    ),
                ),
                ("words", django.contrib.postgres.search.SearchVectorField()),
            ],
        ),
        migrations.RunSQL([KEEP_WORDS], "DROP FUNCTION reviews_keep_words CASCADE"),
        migrations.AddIndex(
            model_name="issuewords",
            index=django.contrib.postgres.indexes.GinIndex(fields=["words"], name="issue_words"),
        ),
        # A new index has no statistics, and without them a search may be planned badly.
        migrations.RunSQL("ANALYZE reviews_issuewords, reviews_comment", migrations.RunSQL.noop),
    ]
