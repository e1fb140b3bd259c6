"""Finding the passages of some documents that bear on a question."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from heapq import nsmallest

from conversations.attachments.terms import shard_of, terms
from conversations.models import Attachment, IndexShard, Passage
from conversations.turn.choosing.words import MAX_QUERY_CHARACTERS, SATURATION

Place = tuple[str, int]
"""A document's id, and a passage's position in it."""

MOST = 8
# Of the best score. What falls below it would only distract.
WORTH_SHOWING = 0.3
NAMED_PLACE = re.compile(r"\b(page|line|paragraph)s? (\d{1,8})\b", re.IGNORECASE)


def find(documents: Sequence[Attachment], query: Mapping[str, float]) -> list[Place]:
    """The best passages for a query, whose texts each have a weight. The last is the question."""
    order = {str(document.pk): n for n, document in enumerate(documents)}
    scores = _scores(documents, query)
    best = nsmallest(MOST, scores, key=lambda place: (-scores[place], order[place[0]], place[1]))
    good = [place for place in best if scores[place] >= WORTH_SHOWING * scores[best[0]]]
    return list(dict.fromkeys([*_named(documents, [*query][-1]), *good]))[:MOST]


def passages_at(documents: Sequence[Attachment], places: Sequence[Place]) -> dict[Place, Passage]:
    """A place in any other document is left out, whoever asks for it."""
    found = {}
    for document in documents:
        key = str(document.pk)
        if positions := {position for owner, position in places if owner == key}:
            for passage in document.passages.filter(position__in=positions):
                found[key, passage.position] = passage
    return found


def _scores(documents: Sequence[Attachment], query: Mapping[str, float]) -> dict[Place, float]:
    """Rare words count most. Passages are all about as long, so length plays no part."""
    weights = {term: weight for text, weight in query.items() for term in terms(_ends(text))}
    shards = IndexShard.objects.filter(
        attachment__in=documents, number__in=set(map(shard_of, weights))
    )
    uses: defaultdict[str, Counter[Place]] = defaultdict(Counter)
    for document_id, text in shards.values_list("attachment", "postings"):
        postings, key = json.loads(text), str(document_id)
        for term in postings.keys() & weights.keys():
            uses[term].update((key, int(position)) for position in postings[term].split())
    total = sum(document.passage_count for document in documents)
    scores: defaultdict[Place, float] = defaultdict(float)
    for term, counts in sorted(uses.items()):
        weight = weights[term] * math.log((total + 1) / len(counts))
        for place, count in counts.items():
            scores[place] += weight * count / (count + SATURATION)
    return scores


def _ends(text: str) -> str:
    half = MAX_QUERY_CHARACTERS // 2
    return f"{text[:half]} {text[half:][-half:]}"


def _named(documents: Sequence[Attachment], question: str) -> list[Place]:
    """What "page 12" or "line 300" points to, in the newest documents first."""
    places = []
    for unit, number in NAMED_PLACE.findall(question)[:MOST]:
        counted_so = [document for document in documents if document.unit == unit.lower()]
        there = Passage.objects.filter(
            attachment__in=counted_so, first__lte=int(number), last__gte=int(number)
        ).order_by("-attachment__created_at", "position")
        places += [(str(pk), n) for pk, n in there.values_list("attachment", "position")[:MOST]]
    return places
