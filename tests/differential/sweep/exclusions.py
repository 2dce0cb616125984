"""Covers wrong forms with small conjunctions of traits, by sequential covering with a beam search.

A set of samples is an integer, with a bit for each.
"""

import itertools
import math
from collections import defaultdict

from sweep.forms import by_trait, trait_of, value_of

BEAM = 6
MOST_TRAITS = 4
BITS_PER_TRAIT = 4
LEAST_WRONG_SHARE = 0.12  # of the samples under an exclusion that replaces several


def index(forms):
    """For each word, the set of the forms that have it."""
    sets = defaultdict(int)
    for position, form in enumerate(forms):
        for word in form:
            sets[word] |= 1 << position
    return sets


def members(exclusion, sets):
    found = -1
    for trait, values in exclusion.items():
        found &= sum(sets[f"{trait}={value}"] for value in values)  # A form has one value for a trait.
    return found


class Cover:
    """`price` is what it costs to exclude one right sample, where a trait in a conjunction costs 1.

    `frequency` gives each word's share among all candidates: of equal conjunctions the rarer is the likelier cause.
    """

    def __init__(self, wrong, right, frequency, price):
        self.forms, self.frequency, self.price = wrong, frequency, price
        self.wrong, self.right = index(wrong), index(right)
        self.all_wrong, self.all_right = (1 << len(wrong)) - 1, (1 << len(right)) - 1
        self.values = by_trait(self.right)

    def candidates(self, form, uncovered):
        """The best conjunctions of each size that match the form, as (words, wrong set, right set, share)."""
        words = sorted(word for word in form if self.right[word] != self.all_right)
        beam = [((), uncovered, self.all_right, 1)]
        yield from beam
        for _ in range(MOST_TRAITS):
            grown = {}
            for chosen, wrong, right, share in beam:
                for word in words:
                    if (fewer := right & self.right[word]) != right:
                        step = (*chosen, word), wrong & self.wrong[word], fewer, share * self.frequency[word]
                        grown.setdefault((step[1], fewer, fewer or frozenset(step[0])), step)
            ranked = sorted(
                grown.values(), key=lambda step: (-step[1].bit_count() / (2 + step[2].bit_count()), step[3])
            )
            yield from [step for step in ranked if not step[2]][:BEAM]
            beam = [step for step in ranked if step[2]][:BEAM]
            yield from beam

    def widen(self, exclusion, uncovered):
        """Adds each alternative value that covers more wrong samples and no right one."""
        for trait in exclusion:
            others = {other: values for other, values in exclusion.items() if other != trait}
            wrong, right = members(others, self.wrong) & uncovered, members(others, self.right)
            for value in self.values.get(trait, ()):
                if wrong & self.wrong[f"{trait}={value}"] and not right & self.right[f"{trait}={value}"]:
                    exclusion[trait].add(value)
        return exclusion

    def best_for(self, form, uncovered):
        def merit(exclusion, share):
            cost = max(len(exclusion), 1) + self.price * (members(exclusion, self.right) & self.all_right).bit_count()
            return (members(exclusion, self.wrong) & uncovered).bit_count() / cost, -len(exclusion), -share

        found = [
            (self.widen({trait_of(word): {value_of(word)} for word in words}, uncovered), share)
            for words, _, _, share in self.candidates(form, uncovered)
        ]
        return max(found, key=lambda pair: merit(*pair))[0]

    def learn(self):
        exclusions, uncovered = [], self.all_wrong
        for position, form in enumerate(self.forms):
            if uncovered >> position & 1:
                exclusions.append(self.best_for(form, uncovered))
                uncovered &= ~members(exclusions[-1], self.wrong)
        return self.needed(exclusions)

    def needed(self, exclusions):
        """Without those whose wrong samples the others cover too."""
        kept = sorted(exclusions, key=lambda exclusion: members(exclusion, self.wrong).bit_count())
        for exclusion in list(kept):
            others, covered = [other for other in kept if other is not exclusion], 0
            for other in others:
                covered |= members(other, self.wrong)
            if not self.all_wrong & members(exclusion, self.wrong) & ~covered:
                kept = others
        return kept

    def description_length(self, exclusion):
        """In bits: the exclusion, and which of the samples under it are the wrong ones."""
        wrong = (members(exclusion, self.wrong) & self.all_wrong).bit_count()
        right = (members(exclusion, self.right) & self.all_right).bit_count()
        words = sum(1 + (len(values) - 1) / 2 for values in exclusion.values())
        return BITS_PER_TRAIT * words + math.log2(math.comb(wrong + right, wrong) * (wrong + right if right else 1))

    def merge_overfitted(self, exclusions):
        """A cause that no trait names shows as many long conjunctions. What their samples share replaces them."""
        covered = [members(exclusion, self.wrong) & self.all_wrong for exclusion in exclusions]
        shared = [sorted(word for word, found in self.wrong.items() if not each & ~found) for each in covered]
        offers = {pick for words in shared for size in (0, 1, 2) for pick in itertools.combinations(words, size)}
        best, most_saved = None, 0
        for offer in map(by_trait, sorted(offers, key=lambda words: (len(words), words))):
            wrong, right = members(offer, self.wrong) & self.all_wrong, members(offer, self.right) & self.all_right
            replaced = [old for old, each in zip(exclusions, covered, strict=True) if not each & ~wrong]
            doubtful = [old for old in replaced if len(old) > 2 or members(old, self.right) & self.all_right]
            if len(offer) == 1 and wrong.bit_count() >= right.bit_count():  # Its few right samples may be luck.
                doubtful = replaced
            if len(doubtful) >= 2 and wrong.bit_count() >= LEAST_WRONG_SHARE * (wrong.bit_count() + right.bit_count()):
                elsewhere = (self.all_right & ~right).bit_count()
                saved = sum(map(self.description_length, replaced)) - self.description_length(offer)
                if saved > most_saved and (elsewhere or len(doubtful) > 4):
                    best, most_saved = [offer, *(old for old in exclusions if old not in replaced)], saved
        return self.merge_overfitted(self.needed(best)) if best else exclusions

    def generalise(self, exclusion):
        """Where several values of a trait are wrong, so are taken to be all that no right sample speaks for."""
        for trait in [trait for trait, values in exclusion.items() if len(values) > 1]:
            right = members({other: values for other, values in exclusion.items() if other != trait}, self.right)
            exclusion[trait] |= {
                value for value in self.values.get(trait, ()) if not right & self.right[f"{trait}={value}"]
            }
        return exclusion
