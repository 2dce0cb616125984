"""Chooses which samples of one op to run, until a long run of the forms that its entry admits is right."""

import math
import re
from collections import Counter, defaultdict

from sweep.exclusions import Cover
from sweep.forms import NO_VALUE, Entry, by_trait, matches, trait_of, words_of
from sweep.intermittent import intermittent_faults, missing_exclusions
from sweep.verdicts import RIGHT, Verdict

# Other ops' samples contain these, so they are swept first, and their faults are not blamed on others.
FIRST_OPS = ("input", "output", "constant")
FIRST_CHUNKS, MOST_CHUNKS = 3, 12
FIRST_TRIES = 14  # wrong samples, with no right one, after which the op is given up
LACKING_TRIES = 4  # the same, where each says that there is no such op
LACKS_OP = re.compile(
    r"No translator found|No conversion rule|no Op found|is not supported\b.*\bop|not supported yet|"
    r"has not been registered|no kernels found|This model is not supported|the target lacks it|the format lacks it",
    re.I,
)
RIGHT_RUN, RUN_PER_EXCLUSION, LONGEST_RUN = 36, 12, 140
COMMON = 0.15  # the share of the candidates above which a word is given more tries
CONFIRMED = 3  # samples that must fall under an exclusion before it is trusted
# Exclusions may cover right samples the more freely, the more of the admitted samples have proved wrong.
PRICES = ((24, 3), (32, 0.5), (40, 0.15), (48, 0.04), (math.inf, 0))
# The ending of a trait's name, and all the values that it can have.
DOMAINS = {
    "": {"true", "false"},
    ".shape": {"static", "dynamic", "empty"},
    ".place": {"first", "inner", "last"},
    ".order": {"equal", "ascending", "other"},
}


class Risks:
    """How often a kind of word, such as dtype=f16, proved wrong in earlier ops. It only decides the batches."""

    def __init__(self):
        self.tried, self.wrong = Counter(), Counter()

    def of(self, word):
        kind = word.rpartition(".")[2]
        return (self.wrong[kind] + 0.15) / (self.tried[kind] + 1)

    def record(self, words, right):
        for kind in {word.rpartition(".")[2] for word in words}:
            self.tried[kind] += 1
            self.wrong[kind] += not right


class Search:
    """`known` has the entries of other ops: a failure says nothing if one of the sample's other ops is illegal."""

    def __init__(self, op, runner, known, risks, effort=1):
        self.op, self.runner, self.known, self.risks, self.effort = op, runner, known, risks, effort
        self.untried, self.verdicts, self.chunks = [], {}, 0
        self.counts, self.frequency, self.size = Counter(), {}, 0
        self.shown, self.exclusions, self.excluded_words = set(), [], []
        self.retried = set()
        self.seen_with = defaultdict(set)  # for each word, the words beside it in right samples
        self.right_run = self.surprises = self.admitted_count = 0
        self.intermittent = intermittent_faults(runner.reader.name, op)
        self.legal, self.rechecked, self.banned = {}, set(), set()

    # Candidates

    def is_legal(self, op, form):
        form -= {"value.dtype=bool"} if op == "output" else set()  # See lite.with_bools_as_integers.
        if (op, form) not in self.legal:
            self.legal[op, form] = op not in self.known or bool(self.known[op] and self.known[op].admits(form))
        return self.legal[op, form]

    def is_runnable(self, sample):
        return all(self.is_legal(op, form) for op, form in sample.neighbours if op in FIRST_OPS)

    def illegal_neighbours(self, sample):
        return sorted({op for op, form in sample.neighbours if not self.is_legal(op, form)})

    def grow(self):
        for sample in self.runner.chunk(self.op, self.chunks):
            doubtful = any(matches(exclusion, sample.form) for exclusion in self.intermittent)
            if not doubtful and self.is_runnable(sample):
                self.untried.append(sample)
                self.counts.update(sample.form)
                self.size += 1
        self.chunks += 1
        self.frequency = {word: count / self.size for word, count in self.counts.items()}

    def plainness(self, sample):
        return math.fsum(math.log(self.frequency[word]) for word in sample.form)

    def is_excluded(self, sample):
        return any(not any(map(sample.form.isdisjoint, words)) for words in self.excluded_words)

    def admits(self, sample):
        return sample.form <= self.shown and not self.is_excluded(sample)

    # Evidence

    def rights(self):
        return [sample for sample, verdict in self.verdicts.items() if verdict == RIGHT]

    def right_forms(self):
        return [sample.form for sample in self.rights() if sample.shows == sample.form and sample.form <= self.shown]

    def wrongs(self):
        """Those that only an exclusion can keep out."""
        return [sample for sample, verdict in self.verdicts.items() if verdict.is_wrong and sample.form <= self.shown]

    def only_under(self, exclusion, samples):
        """Those of the samples that this exclusion alone keeps out."""
        return [
            sample
            for sample in samples
            if sample.form <= self.shown and matches(exclusion, sample.form)
            if sum(matches(other, sample.form) for other in self.exclusions) == 1
        ]

    def cover(self):
        price = next(price for most, price in PRICES if self.surprises < most * self.effort)
        return Cover([sample.form for sample in self.wrongs()], self.right_forms(), self.frequency, price)

    def risk_of(self, sample):
        if self.is_excluded(sample):
            return 0.7
        kinds = {word.rpartition(".")[2] for word in sample.form - self.shown}
        return (self.surprises + 0.3) / (self.admitted_count + 12) + sum(map(self.risks.of, kinds))

    def record(self, sample, verdict):
        self.verdicts[sample] = verdict
        if verdict == RIGHT:
            self.shown |= sample.shows - self.banned
            for word in sample.shows:
                self.seen_with[word] |= sample.form
            for word in sample.form - sample.shows:
                self.seen_with[word] |= sample.shows

    def test(self, samples):
        admitted, shown = {sample for sample in samples if self.admits(sample)}, set(self.shown)
        verdicts = self.runner.judge(samples, self.risk_of)
        self.untried = [sample for sample in self.untried if sample not in samples]
        refuted = False
        for sample, verdict in verdicts.items():
            if verdict.is_wrong and (others := self.illegal_neighbours(sample)):
                verdict = Verdict("unwritten", f"the reader may have failed on {', '.join(others)}: {verdict.message}")
            if shown:
                self.risks.record(sample.form - shown, verdict == RIGHT)
            if sample in admitted:
                self.admitted_count += 1
                self.surprises += verdict.is_wrong
                self.right_run = 0 if verdict.is_wrong else self.right_run + 1
            refuted |= verdict == RIGHT and self.is_excluded(sample)
            self.record(sample, verdict)
        for sample in self.wrongs():
            if sample.form <= self.shown and not self.is_excluded(sample):
                self.banned |= self.runner.fragile_words(sample)
                self.shown -= self.banned
        if refuted or not all(map(self.is_excluded, self.wrongs())):
            self.learn()

    def learn(self, final=False):
        cover = self.cover()
        self.exclusions = self.exclusions if final else cover.learn()
        if final or self.surprises >= PRICES[0][0] * self.effort:
            self.exclusions = cover.merge_overfitted(self.exclusions)
        self.excluded_words = [words_of(exclusion) for exclusion in self.exclusions]

    # What to run next

    def first_samples(self):
        """The plainest candidate, less like the wrong ones with each try."""
        failures = [verdict for verdict in self.verdicts.values() if verdict != RIGHT]
        lacking = sum(bool(LACKS_OP.search(verdict.message)) for verdict in failures)
        if len(failures) > LACKING_TRIES * 2 and all(verdict.kind == "unwritten" for verdict in failures):
            return []
        if len(failures) >= FIRST_TRIES * self.effort or lacking == len(failures) >= LACKING_TRIES:
            return []
        blamed = Counter(word for sample in self.verdicts for word in sample.form)
        solid = [sample for sample in self.untried if sample.shows == sample.form]

        def promise(sample):
            blame = sum(blamed[word] * (1 + ("dtype" in word)) for word in sample.form)
            return self.plainness(sample) - blame / 2 - 5 * len(self.illegal_neighbours(sample))

        return [max(solid, key=promise)] if solid else []

    def given_up(self):
        """The words that were never right, and are the likeliest cause of enough failures."""
        failures = [  # A sample may be unwritten for a reason that no trait names, and costs little.
            (sample.form - self.shown, 3 if verdict.is_wrong else 1)
            for sample, verdict in self.verdicts.items()
            if verdict != RIGHT and not (verdict.is_wrong and self.is_excluded(sample))
        ]
        dead = set(self.banned)
        while True:
            strikes = Counter(word for form, weight in failures if not form & dead for word in [*form] * weight)
            enough = [word for word, count in strikes.items() if count >= (12 if self.frequency[word] > COMMON else 6)]
            if not enough:
                return dead, set(strikes)
            dead.add(max(enough, key=lambda word: (strikes[word], self.frequency[word], word)))

    def for_new_words(self):
        """For each word that is not yet shown, the candidate with the least else to go wrong."""
        dead, suspects = self.given_up()
        offers = defaultdict(list)
        for sample in self.untried:
            if not sample.form <= self.shown and not sample.form & dead and not self.is_excluded(sample):
                for word in sample.shows - self.shown:
                    offers[word].append(sample)
        chosen, covered = [], set()

        def hazard(sample):
            unshown = len(sample.form - self.shown) + 3 * len(self.illegal_neighbours(sample))
            return unshown + 2 * len(sample.form & (suspects | covered)), -self.plainness(sample)

        for word in sorted(offers, key=lambda word: (-self.frequency[word], word)):
            best = min(offers[word], key=hazard)
            if not best.form & covered:
                chosen.append(best)
                covered |= best.form - self.shown
        return chosen

    def for_common_dead_words(self):
        """Once for each, its plainest candidate: the rare words beside it may have been to blame."""
        chosen = set()
        for word in sorted(self.given_up()[0] - self.retried - self.banned):
            self.retried.add(word)
            if self.frequency[word] > COMMON and (offers := [one for one in self.untried if word in one.shows]):
                chosen.add(max(offers, key=self.plainness))
        return sorted(chosen, key=lambda sample: sample.seed)

    def for_doubtful_exclusions(self):
        """For each that may be too wide, the candidate that is least like the samples that it was learnt from."""
        chosen = []
        for exclusion in self.exclusions:
            support = [sample.form for sample in self.only_under(exclusion, self.verdicts)]
            if len(support) >= 2 * CONFIRMED or not (under := self.only_under(exclusion, self.untried)):
                continue
            shared = frozenset.intersection(*support) if support else frozenset()
            best = min(under, key=lambda one: (len(one.form & shared), sum(len(one.form & old) for old in support)))
            if len(support) < CONFIRMED or not shared <= best.form:
                chosen.append(best)
        return chosen

    def for_new_pairs(self, count):
        """Admitted candidates: some as they come, and the rest for pairs of words that no right sample has had."""
        admitted = [sample for sample in self.untried if self.admits(sample)]
        chosen, rest = admitted[: count // 3], admitted[count // 3 :]
        seen_with, suspects = defaultdict(frozenset, self.seen_with), defaultdict(set)
        for sample in self.wrongs():
            for word in sample.form:
                suspects[word] |= sample.form

        def novelty(sample):
            new = ((word, sample.form - seen_with[word]) for word in sample.shows)
            return sum(len(beside) + 4 * len(beside & suspects[word]) for word, beside in new)

        rest = sorted(rest, key=novelty, reverse=True)[: 4 * count]
        while rest and len(chosen) < count:
            chosen.append(max(rest[:6], key=novelty))
            rest.remove(chosen[-1])
            for word in chosen[-1].shows:
                seen_with[word] = seen_with[word] | chosen[-1].form
        return chosen

    def wanted_run(self):
        return (
            min(RIGHT_RUN + RUN_PER_EXCLUSION * len(self.exclusions) + len(self.shown) // 2, LONGEST_RUN) * self.effort
        )

    def next_samples(self):
        if not self.right_forms():
            return self.first_samples()
        if chosen := self.for_new_words() + self.for_doubtful_exclusions() or self.for_common_dead_words():
            return chosen
        missing = self.wanted_run() - self.right_run
        return self.for_new_pairs(min(48, max(12, self.right_run), max(missing, 8))) if missing > 0 else []

    def wants_candidates(self):
        """Whether more candidates may show a word, or are needed for the run of right samples."""
        if not self.shown:
            return len(self.verdicts) < LACKING_TRIES
        doubtful = any(len(self.only_under(each, self.verdicts)) < CONFIRMED for each in self.exclusions)
        if doubtful or self.right_run < self.wanted_run():
            return True
        if 1 in self.counts.values():  # Good-Turing: a word that came once is a sign of others yet to come.
            return True
        dead, forms = self.given_up()[0], [sample.form for sample in (*self.verdicts, *self.untried)]
        unshown = self.counts.keys() - self.shown - dead
        return any(
            self.counts[word] < 6 or not dead.intersection(*(form for form in forms if word in form))
            for word in unshown
        )

    def conflicts(self):
        """The exclusions that cover right samples too, each with its wrong ones."""
        right = self.right_forms()
        return [
            (exclusion, [sample for sample in self.wrongs() if matches(exclusion, sample.form)])
            for exclusion in self.exclusions
            if any(matches(exclusion, form) for form in right)
        ]

    def acquit(self):
        """Reruns by itself a sample that no trait explains, since another may have corrupted the reader's memory."""
        for _, samples in self.conflicts():
            if len(samples) <= 2:
                for sample in (sample for sample in samples if sample not in self.rechecked):
                    self.rechecked.add(sample)
                    if self.runner.judge_alone(sample) == RIGHT:
                        self.record(sample, RIGHT)
                        self.learn()
                        return True
        return False

    def run(self):
        self.grow()
        while True:
            if (self.shown or len(self.verdicts) > LACKING_TRIES) and self.chunks < FIRST_CHUNKS * self.effort:
                self.grow()
            elif samples := self.next_samples():
                self.test(samples)
            elif self.chunks < MOST_CHUNKS * self.effort and self.wants_candidates():
                self.grow()
            elif not self.acquit():
                self.learn(final=True)
                return self.entry()

    # The result

    def entry(self):
        """None if no form is right."""
        cover = self.cover()
        exclusions = [
            cover.generalise({trait: set(values) for trait, values in old.items()}) for old in self.exclusions
        ]
        rights = [sample for sample in self.rights() if not any(matches(each, sample.form) for each in exclusions)]
        rights = [sample for sample in rights if not sample.form & self.banned]
        if not any(sample.shows == sample.form for sample in rights):
            return None
        takes = by_trait(word for sample in rights for word in sample.shows)
        taken = {f"{trait}={value}" for trait, values in takes.items() for value in values}
        for form in (sample.form for sample in (*self.verdicts, *self.untried)):
            if all(word in taken or trait_of(word) not in takes for word in form):
                takes |= {trait_of(word): {NO_VALUE} for word in form - taken}
        narrowed = [{trait: values & takes.get(trait, set()) for trait, values in old.items()} for old in exclusions]
        exclusions = [exclusion for exclusion in narrowed if all(exclusion.values())]
        exclusions += missing_exclusions(self.runner.reader.name, self.op, Entry(takes, exclusions))
        return Entry({trait: values for trait, values in takes.items() if not is_free(trait, takes)}, exclusions)


def is_free(trait, takes):
    """Whether every value that the trait can have is taken. The members of a list may be mixed."""
    of_list = trait.endswith(".shape") and trait != "result.shape" and trait.replace(".shape", ".count") in takes
    mixed = {"mixed"} if of_list else set()
    return any(trait.endswith(ending) and takes[trait] >= values | mixed for ending, values in DOMAINS.items())
