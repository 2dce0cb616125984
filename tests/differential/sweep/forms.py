"""Forms files. A form is a frozenset of words such as x.dtype=f32, each of which gives one trait a value."""

import fcntl
import json
import os
from dataclasses import dataclass

NO_VALUE = "never"  # listed for a trait that only wrong samples have


def trait_of(word):
    return word.partition("=")[0]


def value_of(word):
    return word.partition("=")[2]


def by_trait(words):
    values = {}
    for word in words:
        values.setdefault(trait_of(word), set()).add(value_of(word))
    return values


def parse(text):
    return {trait_of(word): set(value_of(word).split("|")) for word in text.split()}


def spell(condition):
    return " ".join(f"{trait}={'|'.join(sorted(values))}" for trait, values in sorted(condition.items()))


def words_of(condition):
    """A set of alternative words for each trait."""
    return [{f"{trait}={value}" for value in values} for trait, values in condition.items()]


def matches(exclusion, form):
    return all(any(f"{trait}={value}" in form for value in values) for trait, values in exclusion.items())


@dataclass
class Entry:
    """An op's line in a forms file. `takes` and each exclusion map traits to sets of values."""

    takes: dict
    exclusions: list

    def admits(self, form):
        pairs = (word.split("=", 1) for word in form)
        listed = all(trait not in self.takes or value in self.takes[trait] for trait, value in pairs)
        return listed and not any(matches(exclusion, form) for exclusion in self.exclusions)

    def to_json(self):
        excepted = {"except": sorted(map(spell, self.exclusions))} if self.exclusions else {}
        return {"takes": spell(self.takes), **excepted}

    @staticmethod
    def from_json(line):
        return line and Entry(parse(line["takes"]), [parse(text) for text in line.get("except", [])])


class FormsFile:
    """`entries` maps an op to its Entry, or to None if no form was right."""

    def __init__(self, path, reader):
        self.path, self.reader, self.types = path, reader, None
        self.load()

    def load(self):
        stored = json.loads(self.path.read_text()) if self.path.exists() else {}
        self.types = self.types or stored.get("types")
        self.entries = {op: Entry.from_json(line) for op, line in stored.get("ops", {}).items()}

    def update(self, op, entry):
        """Sweeps of other ops may run at the same time."""
        folder = os.open(self.path.parent, os.O_RDONLY)
        fcntl.flock(folder, fcntl.LOCK_EX)
        self.load()
        self.entries[op] = entry
        self.save()
        os.close(folder)

    def save(self):
        head = {"forms": 1, "reader": self.reader} | ({"types": self.types} if self.types else {})
        lines = [f"{json.dumps(key)}: {json.dumps(value)}," for key, value in head.items()]
        ops = [f'  "{op}": {json.dumps(entry and entry.to_json())}' for op, entry in sorted(self.entries.items())]
        new = self.path.with_suffix(".new")
        new.write_text("{" + "\n ".join(lines) + '\n "ops": {\n' + ",\n".join(ops) + "\n }}\n")
        new.replace(self.path)
